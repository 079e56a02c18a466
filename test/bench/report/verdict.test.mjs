import assert from 'node:assert/strict';
import { formatResults, summariseResults } from 'forkmark';
import { MiB, resultsOf, trial, trialsWith } from '../../support/results.mjs';

const summarise = (...trials) => summariseResults(resultsOf(trials.flat()))[0];
const print = (trials, options, changes) =>
  formatResults(resultsOf(trials.flat(2), changes), options);

/** Three trials, a thousandth apart in every figure. */
function steady(collector, changes = {}) {
  const {
    longestPauseMs = 90,
    loadMs = 140,
    opsPerSecond = 1e5,
    memory = 200,
    ...others
  } = changes;
  return [1 / 1.001, 1, 1.001].map((jitter) => {
    const latency = { p50Ms: 1, p99Ms: 1, p999Ms: 1, maxMs: loadMs * jitter };
    return trial(collector, {
      longestPauseMs: longestPauseMs * jitter,
      opsPerSecond: opsPerSecond * jitter,
      peakMemoryBytes: memory * MiB * jitter,
      underLoad: { rate: 1, operations: 1, lateOperations: 0, latency },
      ...others,
    });
  });
}

const fork = steady('fork', { longestPauseMs: 1, loadMs: 100, opsPerSecond: 76_000, memory: 220 });

describe('the verdict', () => {
  it('has a line of ratios and intervals for each collector', () => {
    const barrier = steady('barrier', { longestPauseMs: 0.5, loadMs: 7, opsPerSecond: 101_000 });
    assert.deepEqual(summarise(steady('stw'), fork, barrier, steady('none')).verdict.split('\n'), [
      'ratios to stw, with 95% intervals. Less is better, except in throughput.',
      'fork: pause 1/90 (1/90–1/90), latency under load 1/1.4 (1/1.4–1/1.4), ' +
        'throughput 0.76 (0.76–0.76), memory 1.10 (1.10–1.10)',
      'barrier: pause 1/180 (1/180–1/180), latency under load 1/20 (1/20–1/20), ' +
        'throughput 1.01 (1.01–1.01, tie), memory 1.00 (1.00–1.00, tie)',
      'Best of all: barrier on pause and latency under load.',
    ]);
  });

  it('never calls a noisy loser tied, and says what would settle it', () => {
    const { verdict, ratios } = summarise(
      trialsWith('stw', 'opsPerSecond', [90, 100, 115]),
      trialsWith('fork', 'opsPerSecond', [60, 75, 95]),
    );
    assert.match(verdict, /throughput 0\.74 \(0\.4\d–1\.2\d, inconclusive\)/);
    assert.match(verdict, /To settle 1 inconclusive figure: about 8 trials/);
    const { standing, trialsToSettle } = ratios.find(({ metric }) => metric === 'opsPerSecond');
    assert.deepEqual([standing, trialsToSettle], ['inconclusive', 8]);
  });

  it('gives one trial each no interval and no tie', () => {
    const { verdict } = summarise(trial('stw'), trial('fork', { longestPauseMs: 1 }));
    assert.match(
      verdict,
      /from one trial each[\s\S]*pause 1\/10, worst operation 1\.0 \(inconclusive\)/,
    );
    assert.match(verdict, /To settle 3 inconclusive figures: at least 3 trials/);
    assert.doesNotMatch(verdict, /\btie\b/);
  });

  it('blames the noise floor where the machine stalls for as long', () => {
    const quick = (name, longestPauseMs) => steady(name, { longestPauseMs, noiseFloorMs: 2 });
    const { verdict } = summarise(quick('stw', 1), quick('fork', 0.1));
    assert.match(
      verdict,
      /pause 1\/10 \(.*, inconclusive\)[\s\S]*figure: pauses above the noise floor/,
    );
  });

  it('keeps a cheap cure apart from a dear one', () => {
    const rates = { stw: [99, 100, 101], a: [60, 75, 95], b: [80, 92, 106], c: [50, 100, 200] };
    const trials = Object.entries(rates).map(([name, all]) =>
      trialsWith(name, 'opsPerSecond', all),
    );
    assert.match(
      summarise(...trials).verdict,
      /3 inconclusive figures: about \d+ trials .* for 1; up to \d+ trials for 1; steadier .* for 1\.$/,
    );
  });

  it('holds the others against the first where stw did not run', () => {
    assert.match(summarise(fork, steady('copy')).verdict, /^ratios to fork.*\ncopy: pause 90 /);
  });

  it('has no ratio to a pause that never was', () => {
    assert.doesNotMatch(summarise(steady('stw', { longestPauseMs: 0 }), fork).verdict, /pause/);
  });

  it("on a schedule, judges latency and not the schedule's throughput or CPU", () => {
    const paced = { rate: 1000, underLoad: null, operations: 9, cpuMs: 50, elapsedMs: 9 };
    const trials = [steady('stw', paced), steady('fork', { ...paced, maxMs: 2 })];
    const { verdict, contestants } = summarise(...trials);
    assert.match(verdict, /latency under load 1\/10 .*, memory/);
    assert.doesNotMatch(verdict, /throughput/);
    assert.deepEqual(
      contestants.map((c) => c.cpuOverhead),
      [null, null],
    );
    assert.doesNotMatch(print(trials, { details: true }), /CPU overhead/);
  });

  it('compares the smallest heaps', () => {
    const found = (name, mib) => steady(name, { search: 'min-heap', limitBytes: mib * MiB });
    const text = print([found('stw', 66), found('fork', 99)]);
    assert.match(
      text,
      /smallest heap .*\n +stw +66 MiB[\s\S]*fork: smallest heap 1\.50 .*, memory 1\.00/,
    );
  });

  it('comes right after the headline table, and wraps between clauses if asked to', () => {
    const lines = print([steady('stw'), fork], { columns: 80 }).split('\n');
    assert.deepEqual([lines[4], lines[9].slice(0, 8)], ['Medians:', 'Verdict:']);
    assert.deepEqual(lines.slice(10, 12), [
      '  fork: pause 1/90 (1/90–1/90), latency under load 1/1.4 (1/1.4–1/1.4),',
      '        throughput 0.76 (0.76–0.76), memory 1.10 (1.10–1.10)',
    ]);
  });
});

describe('a sweep', () => {
  const at = (writes, own, ...others) => [
    steady('stw', { parameters: { writes } }),
    steady('fork', { parameters: { writes }, longestPauseMs: 1, ...own }),
    ...others.map((name) => steady(name, { parameters: { writes }, opsPerSecond: 1e6 })),
  ];
  const cells = (...others) => [
    at(64, { opsPerSecond: 2e4, loadMs: 900 }, ...others),
    at(0, { opsPerSecond: 2e5, loadMs: 10 }, ...others),
    at(1, { opsPerSecond: 2e5, loadMs: 10 }, ...others),
    at(8, { loadMs: 10 }, ...others),
  ];

  it('prints one table, and says where each winner changes', () => {
    const text = print(cells());
    assert.equal(text.match(/longest pause/g).length, 1);
    assert.match(
      text,
      /writes 8 +stw +90 ms .*\n +fork +1 ms +1\/90 +10 ms +1\/14 +100k ops\/s +1\.00 =/,
    );
    assert.deepEqual(text.split('Verdict along writes (tree, 64 MiB live):\n')[1].split('\n', 4), [
      '  pause: fork wins throughout.',
      '  latency under load: fork wins at 0, 1 and 8; stw wins at 64. The winner changes between 8 and 64.',
      '  throughput: fork wins at 0 and 1; a tie at 8; stw wins at 64. The winner changes between 1 and 64.',
      '  memory: a tie throughout.',
    ]);
    assert.equal(print(cells(), { details: true }).match(/^Verdict: /gm).length, 4);
  });

  it('says where one stops beating the baseline, though a third wins throughout', () => {
    assert.match(
      print(cells('barrier')),
      /throughput: barrier wins throughout\.\n +fork against stw: better at 0 and 1; tie at 8; worse at 64\./,
    );
  });

  it('claims no change that noise alone made', () => {
    const noisy = (writes, rates) => [
      trialsWith('stw', 'opsPerSecond', [80, 100, 120], { parameters: { writes } }),
      trialsWith('fork', 'opsPerSecond', rates, { parameters: { writes } }),
    ];
    const text = print([noisy(0, [90, 110, 130]), noisy(1, [70, 90, 110])]);
    assert.match(text, /throughput: inconclusive throughout\.\n/);
  });

  it('does not count one that is too noisy to be beaten as a winner', () => {
    const cell = (writes) =>
      Object.entries({ stw: [99, 100, 101], copy: [79, 80, 81], fork: [30, 60, 95] }).map(
        ([name, rates]) => trialsWith(name, 'opsPerSecond', rates, { parameters: { writes } }),
      );
    assert.match(print([cell(0), cell(1)]), /throughput: inconclusive \(stw or fork\) throughout/);
  });

  it('runs along limits, mark threads, and live sizes under one limit', () => {
    const along = (...cells) =>
      print(cells.map((cell) => [steady('stw', cell), steady('fork', cell)])).match(/along [^:]*/g);
    const limited = (live, limit) => ({
      liveBytes: live * MiB,
      fixedLimitBytes: limit * MiB,
      heapFactor: limit / live,
    });
    assert.deepEqual(along(limited(1, 4), limited(1, 8)), ['along limit (tree, 1 MiB live)']);
    assert.deepEqual(along(limited(1, 4), limited(2, 4)), ['along live size (tree, 4 MiB limit)']);
    assert.deepEqual(along({}, { markThreads: 2 }), ['along mark threads (tree, 64 MiB live)']);
  });

  it('gives a long name a line of its own', () => {
    const workload = 'a-rather-long-name.heapsnapshot';
    assert.match(
      print([steady('stw'), steady('stw', { workload })]),
      /\n {2}tree\n {4}stw +90 ms.*\n {2}a-rather.*, writes 1, locality 0\n {4}stw +90 ms/,
    );
  });

  it('gives each workload a verdict of its own, and keeps what a reader must know', () => {
    const note = { collectorNote: 'No write watch.' };
    const text = print([
      [steady('stw'), fork],
      [steady('stw', { workload: 'queue' }), steady('copy', { workload: 'queue', ...note })],
    ]);
    assert.match(text, /Verdict on tree: .*\n +fork: pause 1\/90[\s\S]*Verdict on queue: /);
    assert.match(text, /^queue: Note on copy: No write watch\.$/m);
  });
});

describe('warnings', () => {
  const warningsOn = (trials, changes) =>
    print(trials, {}, changes).match(/(?<=Warning: ).*/g) ?? [];
  const finding = (mib, changes) =>
    steady('stw', {
      heapFactor: 2.5,
      cycles: [{ captureMs: 1, markMs: 1, longestPauseMs: 1, liveBytes: mib * MiB }],
      ...changes,
    });

  it('say when the live size is far from the one asked for', () => {
    assert.deepEqual(
      [finding(56), finding(72)].flatMap((trials) => warningsOn(trials)),
      [],
    );
    assert.match(
      warningsOn(finding(8))[0],
      /keeps 8 MiB alive, not the 64 MiB .* 2\.5 is really 20\./,
    );
    assert.match(warningsOn(finding(128))[0], /is really 1\.25\./);
    assert.deepEqual(warningsOn(finding(8, { fixedLimitBytes: 160 * MiB })), [
      'tree keeps 8 MiB alive, not the 64 MiB of --live.',
    ]);
  });

  it('say when the machine was busy, but not for one stray trial', () => {
    const busy = (...shares) => warningsOn(trialsWith('stw', 'busyShare', shares));
    assert.deepEqual(busy(0.05, 0.1, 0.9, 0), []);
    assert.match(
      busy(0.05, 0.6, 0.5)[0],
      /was busy: other programs took up to 60% of it, in 2 of 3/,
    );
    assert.match(
      warningsOn(steady('stw', { noiseFloorMs: 30 }))[0],
      /was busy: .* stalled for 30 ms/,
    );
  });

  it('say when there are more threads than cores', () => {
    const on = (cores, changes) =>
      warningsOn([steady('stw', changes), steady('fork', changes)], { machine: { cores } });
    assert.deepEqual(on(2), []);
    assert.match(on(1.5)[0], /allows 1\.5 cores, and up to 2 threads ran at once under fork\./);
    assert.match(on(2, { markThreads: 4 })[0], /up to 5 threads ran at once under stw and fork\./);
  });

  it('say when memory did not come out equal', () => {
    const at = (memory) => [
      steady('stw', { search: 'equal-memory' }),
      steady('fork', { search: 'equal-memory', memory }),
    ];
    assert.deepEqual(warningsOn(at(205)), []);
    assert.match(warningsOn(at(260))[0], /did not come out equal .*200 MiB to 260 MiB/);
  });

  it('are joined by the time in cycle listeners', () => {
    const listeners = { count: 3, totalMs: 90, longestMs: 40 };
    assert.match(
      print(steady('stw', { listeners })),
      /listeners took 90 ms a trial, and up to 40 ms/,
    );
  });
});
