import assert from 'node:assert/strict';
import { compareWithBaseline, formatResults, summariseResults } from 'forkmark';
import { MiB, resultsOf, trial, trialsWith } from '../../support/results.mjs';

const summarise = (...trials) => summariseResults(resultsOf(trials.flat()))[0];
const print = (trials, options, changes) =>
  formatResults(resultsOf(trials.flat(2), changes), { columns: Infinity, ...options });
const details = (trials, changes) => print(trials, { details: true }, changes);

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

const CYCLE = { captureMs: 1, markMs: 1, longestPauseMs: 1 };
const FORK = { longestPauseMs: 1, loadMs: 100, opsPerSecond: 76_000, memory: 230 };
const fork = steady('fork', FORK);

describe('the verdict', () => {
  it('is a table in one notation and a sentence, with nothing else on the first screen', () => {
    const cpu = (cpuMs) => ({ operations: 1000, cpuMs, cycles: [CYCLE] });
    const barrier = { longestPauseMs: 0.5, loadMs: 7, opsPerSecond: 101_000, ...cpu(10) };
    const trials = [
      steady('stw', cpu(10)),
      steady('fork', { ...FORK, ...cpu(15) }),
      steady('barrier', barrier),
    ];
    assert.deepEqual(print(trials).split('\n'), [
      'tree, 64 MiB live: 3 trials of 1,000 operations.',
      'Ratios are to stw.',
      '',
      'collector  pause        latency under load  throughput   CPU          memory',
      'stw        90 ms        140 ms              100k ops/s   10 µs/op     200 MiB',
      'fork       90× better   1.40× better        1.32× worse  1.50× worse  1.15× worse',
      'barrier    180× better  20× better          same         same         same',
      '',
      'Verdict: barrier is best on pause and latency under load; stw and barrier on throughput, CPU and memory.',
      '',
      '--details adds the medians, their intervals and the costs.',
      '',
    ]);
  });

  it('fits 100 columns, with long names and with --details', () => {
    const label = 'a-collector-of-my-own:split:proportional:1.5';
    const busy = { busyShare: 0.9, operations: 1000, cpuMs: 10 };
    const trials = [steady('stw', busy), steady('fork', { ...FORK, ...busy, label })];
    const text = formatResults(resultsOf(trials.flat()), { details: true });
    assert.deepEqual(
      text.split('\n').filter((line) => line.length > 100),
      [],
    );
    assert.match(text, /^a-collector-of-my-own\S*\n +90× better/m);
  });

  it('crowns nobody for a few per cent of memory', () => {
    const at = (memory) => summarise(steady('stw'), steady('fork', { memory }));
    assert.match(at(212).verdict, /1\.06× worse\nVerdict: no collector is clearly best/);
    assert.deepEqual(at(212).winners.peakMemoryBytes, ['stw', 'fork']);
    assert.match(at(240).verdict, /stw is best on memory/);
  });

  it('never calls a noisy loser tied, and says what would settle it', () => {
    const trials = [
      trialsWith('stw', 'opsPerSecond', [90, 100, 115]),
      trialsWith('fork', 'opsPerSecond', [60, 75, 95]),
    ];
    const text = details(trials);
    assert.match(text, /\? is inconclusive[\s\S]*^fork .* 1\.34× worse\?/m);
    assert.match(text, /fork +stw +throughput +1\.2\d× better to 2\.\d× worse/);
    assert.match(text, /To settle 1 inconclusive figure: about 8 trials/);
    const { standing, trialsToSettle } = summarise(...trials).ratios.find(
      ({ metric }) => metric === 'opsPerSecond',
    );
    assert.deepEqual([standing, trialsToSettle], ['inconclusive', 8]);
  });

  it('does not call one best that is only too noisy to be beaten', () => {
    const rates = { stw: [99, 100, 101], copy: [79, 80, 81], fork: [30, 60, 95] };
    const trials = Object.entries(rates).map(([name, all]) =>
      trialsWith(name, 'opsPerSecond', all),
    );
    assert.match(summarise(...trials).verdict, /no collector is clearly best/);
  });

  it('gives one trial each no interval and no tie', () => {
    const text = details([trial('stw'), trial('fork', { longestPauseMs: 1 })]);
    assert.match(text, /^fork +10× better +same\? +same\? +same\?$/m);
    assert.match(text, /To settle 3 inconclusive figures: at least 3 trials/);
    assert.doesNotMatch(text, /95%/);
  });

  it('blames the noise floor where the machine stalls for as long', () => {
    const quick = (name, longestPauseMs) => steady(name, { longestPauseMs, noiseFloorMs: 2 });
    assert.match(
      details([quick('stw', 1), quick('fork', 0.1)]),
      /fork +10× better\?[\s\S]*figure: figures above the noise floor/,
    );
  });

  it('keeps a cheap cure apart from a dear one', () => {
    const rates = { stw: [99, 100, 101], a: [60, 75, 95], b: [80, 92, 106], c: [50, 100, 200] };
    const trials = Object.entries(rates).map(([name, all]) =>
      trialsWith(name, 'opsPerSecond', all),
    );
    assert.match(
      details(trials),
      /3 inconclusive figures: about \d+ trials .* for 1; up to \d+ trials for 1; steadier .* for 1\.$/m,
    );
  });

  it('holds the others against the first where stw did not run', () => {
    assert.match(print([fork, steady('copy')]), /Ratios are to fork[\s\S]*\ncopy +90× worse/);
  });

  it('says when a run had no cycle, and gives it no win on pause', () => {
    const trials = [steady('stw', { longestPauseMs: 0, operations: 9 }), fork];
    assert.match(
      print(trials),
      /^stw +no cycle .*\nfork +1 ms [\s\S]*stw completed no cycle in 3/m,
    );
    assert.deepEqual(summarise(...trials).winners.longestPauseMs, []);
  });

  it("on a schedule, judges latency and not the schedule's throughput or CPU", () => {
    const paced = { rate: 1000, underLoad: null, operations: 9, cpuMs: 50, elapsedMs: 9 };
    const trials = [steady('stw', paced), steady('fork', { ...paced, maxMs: 2 })];
    assert.match(summarise(...trials).verdict, /load +memory\n.*\nfork +same +10× better/);
    assert.doesNotMatch(details(trials), /CPU/);
  });

  it('compares the smallest heaps', () => {
    const found = (name, mib) => steady(name, { search: 'min-heap', limitBytes: mib * MiB });
    assert.match(
      print([found('stw', 66), found('fork', 99)]),
      /smallest heap +memory\nstw +66 MiB.*\nfork +1\.50× worse +same/,
    );
  });
});

describe('a ratio', () => {
  const entry = (label, opsPerSecond) => {
    const [collector] = label.split(':');
    const layout = collector === 'v8' ? null : label.includes('split') ? 'split' : 'inline';
    const policy = layout && (/proportional.*/.exec(label)?.[0] ?? 'latest');
    return steady(collector, { label, layout, policy, opsPerSecond });
  };
  const throughputs = (rates) =>
    summarise(...Object.entries(rates).map(([label, rate]) => entry(label, rate)))
      .ratios.filter(({ metric }) => metric === 'opsPerSecond')
      .map(({ label, reference, ratio }) => `${label}/${reference} ${ratio.toFixed(2)}`);

  it('is taken within its layout', () => {
    assert.deepEqual(
      throughputs({ stw: 80, 'stw:split': 100, fork: 80, 'copy:split': 110, v8: 50 }),
      ['fork/stw 1.00', 'copy:split/stw:split 1.10', 'v8/stw:split 0.50'],
    );
  });

  it('crosses layouts only where nothing else varies', () => {
    assert.deepEqual(throughputs({ stw: 80, 'stw:split': 100 }), ['stw/stw:split 0.80']);
    assert.match(
      print([entry('stw', 80), entry('fork', 80), entry('copy:split', 100)]),
      /^copy:split +90 ms[\s\S]*copy:split has no ratios/m,
    );
  });

  it('is to the baseline of the same policy, if there is one', () => {
    assert.deepEqual(
      throughputs({ 'stw:proportional:2': 200, stw: 100, 'fork:proportional:2': 100 }),
      ['stw:proportional:2/stw 2.00', 'fork:proportional:2/stw:proportional:2 0.50'],
    );
  });
});

describe('a contestant that cannot keep up', () => {
  it('has no latency under load, and costs the others no win', () => {
    const trials = [steady('stw'), fork, steady('v8', { opsPerSecond: 0.5, loadMs: 1 })];
    assert.match(print(trials), /^v8 +same +cannot keep up [\s\S]*v8 cannot keep up with 1 ops/m);
    const { winners, contestants } = summarise(...trials);
    assert.deepEqual([winners.worstUnderLoadMs, contestants[2].worstUnderLoadMs], [['fork'], null]);
  });

  const paced = (elapsedMs, longestPauseMs) =>
    steady('stw', {
      rate: 1000,
      underLoad: null,
      operations: 1000,
      lateOperations: 900,
      elapsedMs,
      longestPauseMs,
    });

  it('is told, on a schedule, from one that ends in a long pause', () => {
    const latencyOf = (trials) => summarise(trials).contestants[0].worstOperationMs?.median;
    assert.deepEqual([paced(1500, 10), paced(1500, 400), paced(1020, 1)].map(latencyOf), [
      undefined,
      20,
      20,
    ]);
  });

  it('has regressed, if it once could', () => {
    const { regressions } = compareWithBaseline(
      resultsOf(paced(1500, 10)),
      resultsOf(paced(1000, 10)),
    );
    assert.deepEqual(
      regressions.map(({ after }) => after),
      [Infinity, Infinity],
    );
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
    assert.equal(text.match(/^collector/gm).length, 1);
    assert.match(text, /writes 8:\n +stw +90 ms .*\n +fork +90× better +14× better +same/);
    assert.equal(
      /Verdict: (.*)/.exec(text)[1],
      'fork is best throughout on pause; along writes, the winner changes on latency under load ' +
        'between 8 and 64, and on throughput between 1 and 64.',
    );
    assert.deepEqual(
      details(cells()).split('Along writes (tree, 64 MiB live):\n')[1].split('\n', 4),
      [
        '  pause: fork wins throughout.',
        '  latency under load: fork wins at 0, 1 and 8; stw wins at 64. The winner changes between 8 and 64.',
        '  throughput: fork wins at 0 and 1; a tie at 8; stw wins at 64. The winner changes between 1 and 64.',
        '  memory: a tie throughout.',
      ],
    );
    assert.equal(details(cells()).match(/^Medians:/gm).length, 4);
  });

  it('keeps its baseline where that fails, and gives the sole survivor no win', () => {
    const failure = { ...trial('stw', { parameters: { writes: 0 } }), code: 'E', message: 'No.' };
    const [, survivor] = at(0, { opsPerSecond: 1 });
    const text = details([survivor, at(1, { opsPerSecond: 2e5 })], { failures: [failure] });
    assert.match(text, /Ratios are to stw\.[\s\S]*writes 0: There are no ratios to stw/);
    assert.match(text, /throughput: no contest at 0; fork wins at 1\.\n/);
    assert.deepEqual(Object.values(summarise(survivor).winners).flat(), []);
  });

  it('keeps one baseline, whichever is faster at a step', () => {
    const cell = (writes, opsPerSecond) => [
      steady('stw', { parameters: { writes } }),
      steady('stw', { parameters: { writes }, label: 'stw#2', opsPerSecond }),
    ];
    const summaries = summariseResults(resultsOf([cell(0, 1), cell(1, 1e6)].flat(2)));
    assert.deepEqual(
      summaries.map(({ baseline }) => baseline),
      ['stw', 'stw'],
    );
  });

  it('says where one stops beating the baseline, though a third wins throughout', () => {
    assert.match(
      details(cells('barrier')),
      /throughput: barrier wins throughout\.\n +fork against stw: better at 0 and 1; tie at 8; worse at 64\./,
    );
  });

  it('claims no change that noise alone made', () => {
    const noisy = (writes, rates) => [
      trialsWith('stw', 'opsPerSecond', [80, 100, 120], { parameters: { writes } }),
      trialsWith('fork', 'opsPerSecond', rates, { parameters: { writes } }),
    ];
    const text = details([noisy(0, [90, 110, 130]), noisy(1, [70, 90, 110])]);
    assert.match(text, /throughput: inconclusive throughout\.\n/);
  });

  it('does not count one that is too noisy to be beaten as a winner', () => {
    const cell = (writes) =>
      Object.entries({ stw: [99, 100, 101], copy: [79, 80, 81], fork: [30, 60, 95] }).map(
        ([name, rates]) => trialsWith(name, 'opsPerSecond', rates, { parameters: { writes } }),
      );
    assert.match(
      details([cell(0), cell(1)]),
      /throughput: inconclusive \(stw or fork\) throughout/,
    );
  });

  it('runs along limits, mark threads, and live sizes under one limit', () => {
    const along = (...cells) =>
      details(cells.map((cell) => [steady('stw', cell), steady('fork', cell)])).match(
        /(?<=Along )[^:]*/g,
      );
    const limited = (live, limit) => ({
      liveBytes: live * MiB,
      fixedLimitBytes: limit * MiB,
      heapFactor: limit / live,
    });
    assert.deepEqual(along(limited(1, 4), limited(1, 8)), ['limit (tree, 1 MiB live)']);
    assert.deepEqual(along(limited(1, 4), limited(2, 4)), ['live size (tree, 4 MiB limit)']);
    assert.deepEqual(along({}, { markThreads: 2 }), ['mark threads (tree, 64 MiB live)']);
  });

  it('gives each workload a verdict of its own, and keeps what a reader must know', () => {
    const note = { collectorNote: 'No write watch.' };
    const text = print([
      [steady('stw'), fork],
      [steady('stw', { workload: 'queue' }), steady('copy', { workload: 'queue', ...note })],
    ]);
    assert.match(text, /^tree:\n +stw .*\n +fork +90× better.*\nqueue:\n/m);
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

  it('say when the run was under stress', () => {
    const cycles = [{ ...CYCLE, trigger: 'stress' }];
    assert.match(warningsOn(steady('stw', { cycles }))[0], /^FORKMARK_STRESS made every safepoint/);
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
