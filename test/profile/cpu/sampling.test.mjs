// Harness: alone
import assert from 'node:assert/strict';
import { hasSignalMethod } from '../../../dist/profile/cpu/sampler.js';
import { root, useSandbox } from '../sandbox.mjs';
import { foldedMs, profiling } from './programs.mjs';

const ONE_ASLEEP_ONE_BUSY = `
function heavy() { burn(300); }
function light() { burn(100); }
if (isMainThread) {
  const done = new Int32Array(new SharedArrayBuffer(4));
  new Worker(__filename, { workerData: done });
  (function waitForWorker() { Atomics.wait(done, 0, 0); })();
} else {
  heavy();
  light();
  const done = require('node:worker_threads').workerData;
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
}`;

describe('on-CPU sampling', () => {
  const sandbox = useSandbox();
  const ms = (pattern) => foldedMs(sandbox, pattern);
  async function profile(source, ...flags) {
    const result = await sandbox.forkmark(profiling(sandbox, source, ...flags));
    assert.deepEqual([result.status, result.stderr], [0, '']);
    return result;
  }

  for (const method of ['signal', 'poll']) {
    it(`charges a busy Worker 3:1 and not the sleeper, by ${method}`, async function () {
      if (method === 'signal' && !hasSignalMethod()) this.skip();
      await profile(ONE_ASLEEP_ONE_BUSY, '--method', method);
      const [heavy, light] = [ms(/^Worker 1;.*;heavy /), ms(/^Worker 1;.*;light /)];
      assert.ok(ms(/waitForWorker/) < 0.02 * ms(), sandbox.read('out.folded'));
      assert.ok(Math.abs(heavy / (heavy + light) - 0.75) < 0.05, `${heavy} to ${light}`);
      assert.ok(Math.abs(heavy + light - 400) < 60, `${heavy + light} ms for 400`);
    });
  }

  it('says why the signal method is missing', async function () {
    if (hasSignalMethod()) this.skip();
    const { status, stderr } = await sandbox.forkmark(profiling(sandbox, '', '--method', 'signal'));
    assert.equal(status, 1);
    assert.match(stderr, /needs Linux.*--method poll/);
  });

  it("charges a call into the addon to its caller, and not to another of the addon's functions", async () => {
    await profile(`
      function caller() { for (const endNs = threadCpuNs() + 1e8; threadCpuNs() < endNs; ); }
      caller();`);
    assert.ok(ms(/;caller \([^;]*$/) > 0.8 * ms(/;caller /), sandbox.read('out.folded'));
  });

  it('keeps the sleeper under --idle', async () => {
    await profile(ONE_ASLEEP_ONE_BUSY, '--idle');
    assert.ok(ms(/^main thread;.*waitForWorker/) > 0.8 * ms(/;(heavy|light) /));
    assert.ok(ms(/;heavy /) > 200);
  });

  it('reaches Workers whatever their options, nested ones and child processes', async () => {
    await profile(`
      work();
      if (isMainThread && process.argv[2] !== 'child') {
        class Pool extends Worker {}
        new Pool(__filename, { env: { FORKMARK_ADDON: process.env.FORKMARK_ADDON ?? '' } });
        new Worker(__filename, { execArgv: [] });
        require('node:child_process').fork(__filename, ['child']);
      } else if (threadId === 2) new Worker(__filename);`);
    for (const id of [1, 2, 3]) assert.ok(ms(new RegExp(`;Worker ${id};.*;work `)) > 0, `${id}`);
    const owners = sandbox
      .read('out.folded')
      .match(/^app\.cjs \(pid \d+\)(?=;main thread;.*;work )/gm);
    assert.equal(new Set(owners).size, 2);
  });

  for (const [collector, name] of [
    ['fork', 'forkmark-clone'],
    ['barrier', 'forkmark-mark'],
  ]) {
    it(`shows ${name} with at least the CPU time of its marks`, async function () {
      if (collector === 'fork' && process.platform === 'win32') this.skip();
      const { stdout } = await profile(`
        const { Heap } = require(${JSON.stringify(root)});
        const heap = new Heap({ collector: '${collector}', limit: '64MiB', auto: false });
        const Link = heap.shape('Link', { next: 'ref' });
        const list = heap.root(Link.alloc());
        for (let i = 0; i < 300000; i++) {
          const link = Link.alloc();
          Link.fields.next.set(link, list.ref);
          list.ref = link;
        }
        (async () => {
          let cpuMs = 0;
          for (let i = 0; i < 3; i++) cpuMs += (await heap.collect()).markCpuMs;
          heap.close();
          say(cpuMs);
        })();`);
      assert.ok(Number(stdout) > 0);
      assert.ok(ms(new RegExp(`^${name} `)) >= 0.99 * Number(stdout), sandbox.read('out.folded'));
    });
  }

  it('finds a collector thread that no heap reports, by its name', async function () {
    if (process.platform !== 'linux') this.skip();
    await profile(`
      if (isMainThread) new Worker(__filename).on('message', () => process.exit());
      else {
        require('node:fs').writeFileSync('/proc/thread-self/comm', 'forkmark-pager');
        work();
        parentPort.postMessage('done');
        sleeper(Infinity);
      }`);
    assert.ok(ms(/^forkmark-pager /) >= 50);
  });
});
