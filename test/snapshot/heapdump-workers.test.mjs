// Harness: mostly-asleep needs-clones
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { readHeapGraph } from 'forkmark';
import { canCloneRuntime, folderPerTest, programsPerTest } from './support.mjs';

/** Source that starts a Worker, which says that it is ready and then runs `source`. */
const workerWith = (source, options = {}) => {
  const code = `require('fs').writeSync(1, 'ready '); setInterval(() => {}, 1e6); ${source}`;
  const all = JSON.stringify({ eval: true, ...options });
  return `new (require('worker_threads').Worker)(${JSON.stringify(code)}, ${all}).unref();`;
};

(canCloneRuntime ? describe : describe.skip)('the heapdump preload', () => {
  const folder = folderPerTest();
  const run = programsPerTest();
  const preloaded = (source, env) =>
    run(`${source} process.stdin.resume();`, {
      flags: ['--require', 'forkmark/heapdump'],
      env: { ...process.env, FORKMARK_HEAPDUMP_DIR: folder(), ...env },
    });

  it('writes a file for each Worker, nested ones too', async () => {
    const inner = workerWith('class Inner {} globalThis.kept = new Inner();');
    const program = preloaded(workerWith(inner));
    await program.says(/ready ready/);
    program.child.kill('SIGUSR2');
    const [, path] = await program.says(/wrote (.*\.2\.001\.heapsnapshot)\n/);
    program.child.stdin.end();
    assert.deepEqual(await program.ended, [0, null]);
    assert.deepEqual(
      readdirSync(folder())
        .map((name) => name.split('.')[4])
        .sort(),
      ['0', '1', '2'],
    );
    assert.equal(
      (await readHeapGraph(path)).census().find(({ name }) => name === 'Inner').count,
      1,
    );
  });

  it('says which Workers it left out, and holds every clone to the chosen bound', async () => {
    const source = [
      workerWith('', { execArgv: [] }),
      workerWith('Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);'),
      workerWith('', { env: {} }),
    ].join('');
    const program = preloaded(source, { FORKMARK_HEAPDUMP_MAX_MEMORY: '1 MiB' });
    await program.says(/ready ready ready/);
    program.child.kill('SIGUSR2');
    await program.says(/Worker 3.*\n/);
    const lines = program.output.trim().split('\n');
    assert.match(lines[0], /No heap snapshot .* FORKMARK_HEAPDUMP_MAX_MEMORY is 1 MiB/);
    assert.match(lines[1], /left out Worker 1: it has not loaded forkmark\/heapdump/);
    assert.match(lines[2], /left out Worker 2: its event loop was blocked/);
    assert.match(lines[3], /left out Worker 3: .* FORKMARK_HEAPDUMP_MAX_MEMORY is 1 MiB/);
    assert.deepEqual(readdirSync(folder()), []);
  });

  it('refuses a bound that is no size at the start', async () => {
    const program = preloaded('', { FORKMARK_HEAPDUMP_MAX_MEMORY: 'half' });
    assert.deepEqual(await program.ended, [1, null]);
    assert.match(program.output, /FORKMARK_HEAPDUMP_MAX_MEMORY must be a number of bytes/);
  });
});
