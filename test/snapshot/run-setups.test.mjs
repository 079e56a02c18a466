import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';
import { canCloneRuntime, outputsPerTest, programsPerTest } from './support.mjs';

const REPORT = '.then(console.log, (error) => console.log(error.code, error.message))';

(canCloneRuntime ? describe : describe.skip)('snapshot.run in an ordinary set-up', () => {
  const program = programsPerTest();
  const outputOf = outputsPerTest();

  it('works inside a domain, which takes none of its errors', async () => {
    const output = await outputOf(`
      require('domain').create().on('error', () => console.log('swallowed')).run(async () => {
        await snapshot.run(() => 42)${REPORT};
        await snapshot.run(() => void setTimeout(() => { throw new Error('late'); }))${REPORT};
      });`);
    assert.equal(output, '42\nundefined late\n');
  });

  it('needs none of the globals that a test environment replaces', async () => {
    const output = await outputOf(`
      const names = 'AbortController AbortSignal Buffer DOMException Event EventTarget URL ' +
        'performance queueMicrotask setImmediate setTimeout structuredClone';
      for (const name of names.split(' ')) globalThis[name] = undefined;
      const signal = { aborted: false, addEventListener() {}, removeEventListener() {} };
      snapshot.run(() => 42, { signal })${REPORT}
        .then(() => snapshot.run(() => { throw Object.assign(new Error('no'), { code: {} }); }))${REPORT};`);
    assert.equal(output, '42\n{} no\n');
  });

  it('can fetch just after the parent has loaded the classes of fetch', async () => {
    const output = await outputOf(`
      const server = require('http').createServer((_, reply) => reply.end('ok'));
      server.listen(0, '127.0.0.1', async () => {
        const url = 'http://127.0.0.1:' + server.address().port;
        await snapshot.run(() => {});
        const headers = new Headers();
        await snapshot.run(async () => (await fetch(url, { headers })).text())${REPORT};
        server.close();
      });`);
    assert.equal(output, 'ok\n');
  });

  it("imports through the parent's module hooks", async () => {
    const hooks = `export const resolve = (url, context, next) =>
        url.startsWith('made:') ? { url, shortCircuit: true } : next(url, context);
      export function load(url, context, next) {
        if (url === 'made:bad') throw Object.assign(new Error('no such thing'), { code: 'BAD' });
        if (url !== 'made:good') return next(url, context);
        return { format: 'module', source: 'export default 42', shortCircuit: true };
      }`;
    const output = await outputOf(
      `const register = () => require('module').register(
        'data:text/javascript,' + encodeURIComponent(${JSON.stringify(hooks)}));
      register();
      const load = async (url) => (await import(url)).default;
      (async () => {
        await snapshot.run(() => load('made:good'))${REPORT};
        await snapshot.run(() => snapshot.run(() => load('made:bad')))${REPORT};
        await snapshot.run(register)${REPORT};
      })();`,
      { flags: ['--no-deprecation'] },
    );
    assert.match(output, /^42\nBAD no such thing\nERR_RUN_UNSUPPORTED .*module.register\(\)/);
  });

  it('says to load a module beforehand if its compiler needs a Worker', async () => {
    const output = await outputOf(`
      require.extensions['.md'] = () => new (require('worker_threads').Worker)('', { eval: true });
      snapshot.run(() => require('./README.md'))${REPORT};`);
    assert.match(output, /^ERR_RUN_UNSUPPORTED .*started a Worker.*Load the module before the run/);
  });

  it('runs under --inspect, and names a debugger once one is attached', async () => {
    const { child, says } = program(
      `const attempt = () => snapshot.run(() => { debugger; return 'ran'; })${REPORT};
      attempt().then(() => process.stdin.once('data', attempt));`,
      { flags: ['--inspect=127.0.0.1:0'] },
    );
    const [, address] = await says(/ws:(\S+)[\s\S]*\nran\n/);
    const headers = { Connection: 'Upgrade', Upgrade: 'websocket', 'Sec-WebSocket-Key': 'a2V5' };
    const [, socket] = await once(get(`http:${address}`, { headers }), 'upgrade');
    child.stdin.write('go');
    await says(/ERR_UNSUPPORTED .*a debugger is attached/).finally(() => socket.destroy());
  });

  it("names an addon that waits on the thread pool for a thread of the parent's", async () => {
    // Nothing will ever post this semaphore, which an addon's own thread would have done.
    const output = await outputOf(`
      const { DataType: { I32, U8Array }, load, open } = require('ffi-rs');
      open({ library: 'libc', path: 'libc.so.6' });
      const call = (funcName, paramsType, ...paramsValue) =>
        load({ library: 'libc', funcName, retType: I32, paramsType, paramsValue, runInNewThread: true });
      (async () => {
        await snapshot.run(() => call('usleep', [I32], 1_600_000))${REPORT};
        await snapshot.run(() => call('sem_wait', [U8Array], Buffer.alloc(32)))${REPORT};
      })();`);
    assert.match(output, /^0\nERR_RUN_STUCK .*addon.*Load the addon only inside/);
  });
});
