import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { busyThreads } from '../../../dist/profile/causal/diagnosis.js';
import { recordCausalProfile } from '../../../dist/profile/causal/record.js';
import { concurrent } from '../../support/heaps.mjs';
import { node, root, useSandbox } from '../sandbox.mjs';

const MARKS = `const { progress, region, begin, end } = require(${JSON.stringify(join(root, 'dist/profile/causal'))});
  const threads = require('node:worker_threads');
  const spin = (ms) => { for (const until = performance.now() + ms; performance.now() < until; ); };
  const { folder } = Object.values(JSON.parse(process.env.FORKMARK_LAUNCH))[0];
  // Reports are files, so a program can go on until enough experiments are done, however slowly.
  const reported = (count) => require('node:fs').readdirSync(folder).length > count + 1;`;
const QUICK = ['--speedups', '50', '--experiment-ms', '2'];

describe('forkmark causal', () => {
  const sandbox = useSandbox();
  const causal = (source, ...flags) =>
    sandbox.forkmark(['causal', ...QUICK, ...flags, '--', node, sandbox.write('app.cjs', source)]);
  const record = (source, only) =>
    recordCausalProfile(
      { command: [node, sandbox.write('app.cjs', source)] },
      { percents: [50], experimentMs: 2, seed: 1, only, functions: 0 },
    );
  const delaysAt = (percent, { experiments }) =>
    experiments.filter((each) => each.percent === percent).map(({ delayNs }) => delayNs);

  it("ranks regions in one run, and keeps the program's output and status", async () => {
    const source = `${MARKS}
      while (!reported(24)) { begin('r'); region('<a>\\x1b', () => spin(0.2)); end('r'); progress('p'); }
      console.log('out'); console.error('err'); process.exitCode = 3;`;
    const { status, stdout, stderr } = await causal(source);
    assert.deepEqual([status, stdout], [3, 'out\n']);
    assert.match(stderr, /^err\nTime per 'p'\n.*50% faster\n<a>\\u001b +-?[\d.]+% ±[\d.]+ /);
    assert.match(stderr, /Latency of 'r'/);
    assert.match(sandbox.read('profile.coz'), /^experiment\tselected=‹a›\S+\tspeedup=0\.50\t/m);
    assert.match(sandbox.read('profile.coz.html'), /<h3>&#60;a&#62;.*data-chart/s);
  });

  it('counts the delay that a Worker earns', async () => {
    const source = `${MARKS}
      if (threads.isMainThread) {
        const worker = new threads.Worker(__filename);
        worker.on('message', () => { progress(); reported(16) ? worker.terminate() : worker.postMessage(0); });
        worker.postMessage(0);
      } else threads.parentPort.on('message', () => threads.parentPort.postMessage(region('reply', () => spin(1))));`;
    const profile = await record(source, []);
    // Five visits, each after half of a millisecond that was booked as delay.
    assert.ok(Math.min(...delaysAt(50, profile)) >= 2.4e6);
    assert.equal(Math.max(...delaysAt(0, profile)), 0);
  });

  for (const collector of ['stw', ...concurrent]) {
    it(`counts the delay that the marker earns under ${collector}`, async () => {
      const source = `${MARKS}
        const heap = new (require(${JSON.stringify(root)}).Heap)({ collector: '${collector}', limit: '8m' });
        heap.root(heap.arrays.alloc(100000));
        while (!reported(16)) { heap.collectSync(); progress(); }`;
      const profile = await record(source, ['mark']);
      assert.equal(profile.rankings[0].curves[0].label, 'mark');
      assert.ok(Math.min(...delaysAt(50, profile)) > 0);
      assert.equal(Math.max(...delaysAt(0, profile)), 0);
    });
  }

  for (const file of ['plain.cjs', 'plain.mjs']) {
    it(`finds the hottest function of ${file}, and times whole runs`, async () => {
      const source = `const tiny = (x) => (x * 31 + 7) % 1009;
        function hot() { let x = 1; for (let i = 0; i < 1e6; i++) x = tiny(x); return x; }
        for (let i = 0; i < 8; i++) hot();
        console.log('once');`;
      const args = ['causal', ...QUICK, '--repeat', '1', node, sandbox.write(file, source)];
      const { status, stdout, stderr } = await sandbox.forkmark(args);
      assert.deepEqual([status, stdout], [0, 'once\n']);
      assert.match(stderr, /Time of the whole run\n.*\nhot \(plain\.[cm]js:2\) .*\n\n/);
      assert.match(sandbox.read('profile.coz'), /speedup=0\.50.*selected-samples=[1-9]/);
    });
  }

  it('pools the runs of a workload, and keeps an unmarked profile apart', async () => {
    const unmarked = 'startup\ttime=1\nruntime\ttime=1\n';
    sandbox.write('profile.coz', unmarked);
    const flags = ['--workload', 'tree', '--live', '4m', '--collector', 'stw', '--duration', '0.5'];
    for (const [seed, said] of [
      ['1', /Running tree.*under stw.*now in .*profile\.1\.coz/s],
      ['2', /Added to profile\.coz/],
    ]) {
      const { status, stderr } = await sandbox.forkmark([
        'causal',
        ...QUICK,
        ...flags,
        '--seed',
        seed,
      ]);
      assert.equal(status, 0, stderr);
      assert.match(stderr, said);
    }
    assert.equal(sandbox.read('profile.coz').match(/^startup/gm).length, 2);
    assert.equal(sandbox.read('profile.1.coz'), unmarked);
  });

  it('pools runs until a module that the program imports has changed', async () => {
    const source = `${MARKS}
      import('./part.mjs').then(({ ms }) => {
        while (!reported(8)) { region('a', () => spin(ms)); progress(); }
      });`;
    const runsIn = (name) => sandbox.read(name).match(/^startup/gm).length;
    for (const ms of [0.1, 0.1, 0.2]) {
      sandbox.write('part.mjs', `export const ms = ${ms};`);
      assert.equal((await causal(source)).status, 0);
    }
    assert.deepEqual([runsIn('profile.1.coz'), runsIn('profile.coz')], [2, 1]);
  });

  it("ignores a workload's set-up, and tries its page faults", async () => {
    const workload = join(root, 'test/profile/slow-set-up.mjs');
    const flags = [
      '--workload',
      workload,
      '--live',
      '1m',
      '--duration',
      '0.05',
      '--only',
      'untimed',
    ];
    const { stderr } = await sandbox.forkmark(['causal', ...QUICK, ...flags]);
    assert.match(stderr, /Those that did: 'timed' and 'faults'\./);
  });

  it('says that it leaves out a function that came through a loader', async () => {
    const source = `function hot() {
      for (const us = process.cpuUsage().user + 1e5; process.cpuUsage().user < us; ) for (let i = 0; i < 1e5; i++);
    } hot();`;
    const loader = `require.extensions['.x'] = (module, path) =>
      module._compile(require('fs').readFileSync(path, 'utf8') + '\\n// transformed', path);`;
    sandbox.write('hot.x', source);
    const { stderr } = await causal(`${loader} require('./hot.x');`, '--only', 'hot (hot.x:1)');
    assert.match(stderr, /Calls of .*hot \(hot\.x:1\).* left out: .*through a loader/);
  });

  it("runs the manual's example", async () => {
    const example = join(root, 'docs/examples/pipeline.mjs');
    const { status, stdout } = await sandbox.forkmark(['causal', ...QUICK, node, example, '0.5']);
    assert.deepEqual([status, stdout], [0, 'done\n']);
  });

  it('keeps its experiments when a signal ends the program', async () => {
    const source = `${MARKS}
      while (!reported(12)) { region('a', () => spin(0.2)); progress(); }
      console.log('ready'); setInterval(() => {}, 1000);`;
    const run = sandbox.start(['causal', ...QUICK, node, sandbox.write('app.cjs', source)]);
    await run.printed('ready');
    process.kill(run.pid, 'SIGTERM');
    const { signal, stderr } = await run.ended;
    assert.equal(signal, 'SIGTERM');
    assert.match(stderr, /Time per 'progress'/);
  });

  for (const [what, source, flags, reason] of [
    ['has no candidate', '', [], /empty: nothing could be sped up/],
    ['is too short', `${MARKS} region('a', () => {}); progress();`, [], /empty: .*0 experiments/],
    ['fails', 'process.exit(4)', [], /empty: .*no progress\(\).*failed with status 4/],
    [
      'lacks the candidate that is asked for',
      `${MARKS} region('parse', () => {});`,
      ['--only', 'prase', '--functions', '0'],
      /empty: --only names no candidate.*Did you mean 'parse'/s,
    ],
  ]) {
    it(`says why the profile is empty when the program ${what}`, async () => {
      assert.match((await causal(source, ...flags)).stderr, reason);
      assert.match(sandbox.read('profile.coz.html'), /The profile is empty/);
    });
  }

  it('warns of more busy threads than cores', async function () {
    if (availableParallelism() > 16) this.skip();
    const source = `${MARKS}
      const started = new Int32Array(new SharedArrayBuffer(4));
      const startMs = performance.now();
      for (let i = 0; i <= ${availableParallelism()}; i++) {
        const code = "Atomics.add(require('worker_threads').workerData, 0, 1); for (;;);";
        new threads.Worker(code, { eval: true, workerData: started }).unref();
      }
      while (Atomics.load(started, 0) <= ${availableParallelism()});
      region('a', () => spin((performance.now() - startMs) / 2)); progress();`;
    assert.match((await causal(source)).stderr, /Warning: Too many busy threads/);
  });

  it('counts a thread by how busy it was, and a brief crowd not at all', () => {
    const thread = (startNs, endNs, busyNs) => ({ startNs, endNs, busyNs });
    const brief = Array(8).fill(thread(0, 50, 50));
    assert.equal(busyThreads([thread(0, 1000, 1000), thread(0, 1000, 250), ...brief]), 1.25);
  });

  for (const [args, message] of [
    [[], /Name a program/],
    [['--workload', 'tree', 'node'], /not both/],
    [['--workload', 'tre'], /Did you mean 'tree'/],
    [['--live', '1m,2m'], /give no lists/],
    [['--speedups', '150', 'node'], /from 0 to 100/],
    [['--out', 'notes.txt', 'node'], /not a Coz profile/],
  ]) {
    it(`refuses \`${args.join(' ')}\` before running anything`, async () => {
      sandbox.write('notes.txt', 'mine');
      const { status, stderr } = await sandbox.forkmark(['causal', ...args]);
      assert.equal(status, 2);
      assert.match(stderr, message);
      assert.equal(sandbox.read('notes.txt'), 'mine');
      assert.ok(!existsSync(sandbox.path('profile.coz')));
    });
  }
});
