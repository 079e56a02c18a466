import assert from 'node:assert/strict';
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { node, root, useSandbox } from '../sandbox.mjs';
import { foldedMs, profiling } from './programs.mjs';

/** Counts CPU time, so that a loaded machine changes nothing. */
const spin = (name, ms) =>
  `function ${name}(){for(const t=process.cpuUsage().user+${ms}e3;process.cpuUsage().user<t;)for(let i=0;i<1e5;i++);}${name}();`;

describe('what a profile covers', () => {
  const sandbox = useSandbox();
  const ms = (pattern) => foldedMs(sandbox, pattern);
  const profile = (...args) => sandbox.forkmark(['profile', '--out', 'out.folded', ...args]);

  it('shows the thread pool', async () => {
    const { stdout } = await sandbox.forkmark(
      profiling(
        sandbox,
        `const usedMs = ({ user, system } = process.cpuUsage()) => (user + system) / 1000 - threadCpuNs() / 1e6;
        const before = usedMs();
        (function hash() {
          if (usedMs() - before > 400) return say('done');
          require('node:crypto').pbkdf2('a', 'b', 2e5, 64, 'sha512', hash);
        })();`,
      ),
    );
    assert.equal(stdout, 'done\n');
    // The profiler's own thread is part of those 400 ms, but sleeps nearly all the time.
    assert.ok(ms(/^thread pool/) > 100, sandbox.read('out.folded'));
  });

  it('shows and names a child whose NODE_OPTIONS was replaced', async function () {
    if (process.platform !== 'linux') this.skip();
    sandbox.write('child.cjs', spin('build', 400));
    const source = `require('node:child_process').execFileSync(process.execPath, ['child.cjs'], { env: {} });`;
    const { status, stderr } = await sandbox.forkmark(profiling(sandbox, source));
    assert.equal(status, 0);
    assert.match(stderr, /No samples from '.*', which took \d+ ms of CPU.*NODE_OPTIONS/);
    assert.ok(ms(/^not sampled: /) > 0);
  });

  // `function a(` in line 1 comes from `total` in line 5.
  const map = {
    version: 3,
    sourceRoot: 'src',
    sources: ['prices.ts'],
    names: ['total'],
    mappings: 'AAIA,SAASA',
  };

  it('follows a source map beside the file, to the name as well', async () => {
    sandbox.write('bundle.js.map', JSON.stringify(map));
    sandbox.write('bundle.js', `${spin('a', 100)}\n//# sourceMappingURL=bundle.js.map\n`);
    assert.equal((await profile(node, 'bundle.js')).stderr, '');
    assert.ok(ms(/;total \(prices\.ts:5\)/) > 0, sandbox.read('out.folded'));
  });

  it('follows a source map that only a loader has seen', async () => {
    const link = `data:application/json;base64,${btoa(JSON.stringify(map))}`;
    const code = `${spin('a', 100)}globalThis.kept=a;\n//# sourceMappingURL=${link}`;
    const hooks = `export const load = (url, context, next) => url.endsWith('main.mjs')
      ? { format: 'module', shortCircuit: true, source: ${JSON.stringify(code)} } : next(url, context);`;
    sandbox.write('hooks.mjs', hooks);
    sandbox.write('main.mjs', 'not JavaScript');
    sandbox.write(
      'register.mjs',
      "(await import('node:module')).register('./hooks.mjs', import.meta.url);",
    );
    assert.equal((await profile(node, '--import', './register.mjs', 'main.mjs')).status, 0);
    assert.ok(ms(/;total \(prices\.ts:5\)/) > 0, sandbox.read('out.folded'));
  });

  it('says when a source map cannot be read', async () => {
    sandbox.write('bundle.js', `${spin('a', 100)}\n//# sourceMappingURL=gone.map\n`);
    assert.match(
      (await profile(node, 'bundle.js')).stderr,
      /map of .*bundle\.js is not used: ENOENT/,
    );
    assert.ok(ms(/;a \(bundle\.js:1\)/) > 0);
  });

  it("covers a workload's timed run, and not its set-up or checksum", async () => {
    const workload = join(root, 'test/profile/slow-set-up.mjs');
    const flags = [
      '--workload',
      workload,
      '--collector',
      'stw',
      '--live',
      '1m',
      '--operations',
      '100',
    ];
    const { status, stdout, stderr } = await profile(...flags);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /main thread/);
    assert.ok(ms(/;timedWork /) > 0);
    assert.equal(ms(/untimedWork|warmUpAndPlan/), 0);
  });

  it('leaves no temporary folder, even when it is killed outright', async function () {
    if (process.platform === 'win32') this.skip();
    const run = sandbox.start(profiling(sandbox, "setTimeout(() => {}, 30000); say('ready');"));
    await run.printed('ready');
    process.kill(run.pid, 'SIGKILL');
    await run.ended;
    // Another process removes it, and the test's time-out fails a wait that never ends.
    while (readdirSync(sandbox.path('.')).length > 1) await setTimeout(10);
    assert.deepEqual(readdirSync(sandbox.path('.')), ['app.cjs']);
  });

  it('names a file that it cannot write', async function () {
    if (process.platform !== 'linux') this.skip();
    symlinkSync('/dev/full', sandbox.path('out.folded'));
    const { status, stderr } = await sandbox.forkmark(profiling(sandbox, 'work();'));
    assert.equal(status, 1);
    assert.match(stderr, /Cannot write 'out\.folded': ENOSPC/);
  });
});
