import assert from 'node:assert/strict';
import { compareWithBaseline, formatCsv, formatResults, summariseResults } from 'forkmark';
import { createRandom } from '../../../dist/base/random.js';
import { MiB, resultsOf, trial, trialsWith } from '../../support/results.mjs';

const details = (results) => formatResults(results, { details: true, columns: Infinity });
const summarise = (...trials) => summariseResults(resultsOf(trials.flat()))[0];

describe('the winners', () => {
  it('are those that nobody beats, among those that collect', () => {
    const { winners } = summarise(
      trialsWith('stw', 'longestPauseMs', [90, 100, 120], { opsPerSecond: 200_000 }),
      trialsWith('fork', 'longestPauseMs', [2, 3, 5]),
      trialsWith('none', 'longestPauseMs', [0, 0, 0], { opsPerSecond: 900_000 }),
    );
    assert.deepEqual(
      [winners.longestPauseMs, winners.opsPerSecond, winners.p999Ms],
      [['fork'], ['stw'], ['stw', 'fork']],
    );
  });

  for (const trials of [2, 3, 5, 10]) {
    it(`seldom part a collector from itself, with ${trials} noisy trials`, () => {
      const random = createRandom(trials);
      const noisy = () => Array.from({ length: trials }, () => 1e5 * 1.2 ** (random() + random()));
      let wins = 0;
      for (let run = 0; run < 200; run++) {
        const again = trialsWith('stw', 'opsPerSecond', noisy(), { label: 'stw#2' });
        const { winners } = summarise(trialsWith('stw', 'opsPerSecond', noisy()), again);
        if (winners.opsPerSecond.length === 1) wins++;
      }
      assert.ok(wins <= 5, `${wins} of 200 runs had a winner`);
    });
  }

  it('are not decided by pauses below the noise floor', () => {
    const winners = (noiseFloorMs) =>
      summarise(
        trial('remap', { longestPauseMs: 1, noiseFloorMs }),
        trial('barrier', { longestPauseMs: 0.1, noiseFloorMs }),
      ).winners.longestPauseMs;
    assert.deepEqual([winners(0.05), winners(2)], [['barrier'], ['barrier', 'remap']]);
  });

  it('take in no beaten collector for one wild trial of the best', () => {
    const { winners } = summarise(
      trialsWith('fork', 'maxMs', [3, 4, 50]),
      trialsWith('remap', 'maxMs', [5, 5, 6]),
      trialsWith('stw', 'maxMs', [30, 31, 32]),
    );
    assert.deepEqual(winners.worstOperationMs, ['fork', 'remap']);
  });
});

describe('latency under load', () => {
  const loaded = (maxMs, changes) => ({
    underLoad: {
      rate: 33_000,
      operations: 10,
      cycles: 2,
      lateOperations: 0,
      latency: { p50Ms: 1, p99Ms: 1, p999Ms: 1, maxMs },
      ...changes,
    },
  });
  const stw = trial('stw', { longestPauseMs: 400, lostMsPerCycle: 370, ...loaded(400) });
  const fork = trial('fork', { longestPauseMs: 4, ...loaded(300, { cycles: 0, fallbacks: 1 }) });

  it('keeps a storm of faults from passing for a win', () => {
    assert.match(summarise(stw, fork).verdict, /fork +100× better +1\.33× better\?/);
    const text = details(resultsOf([stw, fork]));
    assert.match(text, /fork +4 ms +300 ms[\s\S]*stw +370 ms +0\n/);
    assert.match(text, /a steady 33k ops\/s \(33% of stw's throughput\)/);
    assert.match(text, /fork completed no cycle under load in 1 trial.*\n.*in 1 cycle under load/);
  });

  it('has no winner where a rival was not measured', () => {
    const { winners, verdict } = summarise(trial('stw'), fork);
    assert.deepEqual(winners.worstUnderLoadMs, []);
    assert.doesNotMatch(verdict, /load/);
  });

  it('counts as a regression only against a baseline that has it', () => {
    const worse = resultsOf([{ ...stw, ...loaded(4000) }]);
    const metrics = (before) =>
      compareWithBaseline(worse, resultsOf([before])).regressions.map(({ metric }) => metric);
    assert.deepEqual(metrics(stw), ['worstUnderLoadMs']);
    assert.deepEqual(metrics({ ...stw, underLoad: null }), []);
  });

  it('is in the CSV, with the time lost', () => {
    const [headings, row] = formatCsv(resultsOf([stw]))
      .split('\r\n')
      .map((line) => line.split(','));
    const read = (name) => row[headings.indexOf(name)];
    assert.deepEqual(['underLoad.maxMs', 'lostMsPerCycle'].map(read), ['400', '370']);
  });
});

describe('summariseResults', () => {
  it('takes the faster layout of stw as the baseline, and never a variant', () => {
    const { baseline } = summarise(
      trial('stw', { opsPerSecond: 1, layout: 'inline' }),
      trial('stw', { opsPerSecond: 2, label: 'stw:split', layout: 'split' }),
      trial('stw', { opsPerSecond: 3, label: 'mine', layout: 'split', variant: { name: 'mine' } }),
    );
    assert.equal(baseline, 'stw:split');
  });

  it('pools a share of the baseline over runs in which it came to different rates', () => {
    const at = (rateShare, rate) => trial('fork', { rateShare, rate });
    const results = resultsOf([at(0.33, 100), at(0.33, 110), at(0.5, 150)]);
    assert.deepEqual(
      summariseResults(results).map(({ contestants }) => contestants[0].trials.length),
      [2, 1],
    );
    const text = details(results);
    assert.match(text, /33% of stw's throughput[\s\S]*100 ops\/s to 110 ops\/s/);
  });

  it('takes overhead over the cheapest run with its pauses taken out', () => {
    const run = { operations: 1000 };
    const cycles = [
      { collector: 'fork', captureMs: 1, markMs: 1, longestPauseMs: 1, markCpuMs: 500 },
    ];
    const { contestants } = summarise(
      trial('stw', { ...run, elapsedMs: 1000, totalPauseMs: 200, cpuMs: 1200 }),
      trial('fork', { ...run, elapsedMs: 1200, totalPauseMs: 10, cpuMs: 1310, cycles }),
    );
    const figures = contestants.flatMap((c) => [c.overhead.toFixed(2), c.cpuOverhead.toFixed(2)]);
    assert.deepEqual(figures, ['0.25', '0.50', '0.50', '0.64']);
  });

  it("gives a barrier's cost as overhead outside pauses, within its layout", () => {
    const run = (layout, elapsedMs, totalPauseMs) => ({
      operations: 1000,
      layout,
      elapsedMs,
      totalPauseMs,
    });
    const { contestants } = summarise(
      trial('stw', run('inline', 1000, 200)),
      trial('barrier', run('inline', 1010, 10)),
      trial('copy', run('split', 400, 0)),
    );
    assert.deepEqual(
      contestants.map((c) => c.mutatorOverhead.toFixed(2)),
      ['0.00', '0.25', '0.00'],
    );
  });

  it('has no CPU overhead on a busy machine, where a pause is not CPU time', () => {
    const run = { operations: 1000, elapsedMs: 3000, totalPauseMs: 900, cpuMs: 1000 };
    assert.equal(
      summarise(trial('stw', { ...run, busyShare: 0.7 })).contestants[0].cpuOverhead,
      null,
    );
  });

  it('holds every collector to one undisturbed rate, so that a barrier shows', () => {
    const steady = (collector, rate) =>
      trial(collector, {
        undisturbedOpsPerSecond: rate,
        worstWindows: [{ windowMs: 1000, operations: rate }],
      });
    const { contestants } = summarise(
      steady('stw', 1000),
      steady('barrier', 800),
      steady('v8', 5000),
    );
    assert.deepEqual(
      contestants.map((c) => c.minimumUtilisation[0].share),
      [1, 0.8, 1],
    );
  });
});

describe('formatResults', () => {
  it('gives intervals, fallbacks and the noise floor', () => {
    const fallback = { code: 'ERR_MARKER_DIED', message: 'It died.' };
    const cycles = [{ captureMs: 1, markMs: 1, longestPauseMs: 1, fallback }];
    const trials = trialsWith('fork', 'longestPauseMs', [9, 10, 11], {
      cycles,
      noiseFloorMs: 0.25,
    });
    const text = formatResults(resultsOf(trials), { details: true });
    assert.match(text, /fork +7\.7\d–12\.8 ms/);
    assert.match(text, /fork fell back to stop-the-world in 3 of 3 cycles: It died\./);
    assert.match(text, /Noise floor: 250 µs/);
  });

  it("passes on the heap's note about a collector, once", () => {
    const trials = trialsWith('copy', 'maxMs', [1, 2], { collectorNote: 'No write watch.' });
    assert.deepEqual(formatResults(resultsOf(trials)).match(/.*watch.*/g), [
      'Note on copy: No write watch.',
    ]);
  });

  it('says why the time lost is missing, unless the file is older than that figure', () => {
    const cycles = [{ captureMs: 1, markMs: 1, longestPauseMs: 1 }];
    const textFor = (changes) => details(resultsOf([trial('copy', { cycles, ...changes })]));
    assert.match(textFor({ layout: 'inline' }), /Time lost is unknown for copy/);
    assert.doesNotMatch(textFor({}), /unknown/);
  });

  it('lets no name act on the terminal', () => {
    const name = 'a\u001b[2J\nb';
    const text = formatResults(resultsOf([trial(name, { workload: name })], { warnings: [name] }));
    assert.ok(!text.includes('\u001b') && text.includes('a\\u001b[2J\\u000ab'));
  });
});

describe('formatCsv', () => {
  it('writes a row for each trial, in which names stay text', () => {
    const names = ['=1+1', 'a,"b"\nc'];
    const trials = names.map((workload) =>
      trial('stw', { workload, checksum: -5, parameters: { n: 2 } }),
    );
    const [headings, first, second, end] = formatCsv(resultsOf(trials)).split('\r\n');
    const row = Object.fromEntries(
      headings.split(',').map((name, i) => [name, first.split(',')[i]]),
    );
    assert.deepEqual(
      [row.workload, row.checksum, row.maxMs, row.rate, row['param.n']],
      ["'=1+1", '-5', '20', '', '2'],
    );
    assert.ok(second.startsWith('"a,""b""\nc",stw,'));
    assert.equal(end, '');
  });
});

describe('compareWithBaseline', () => {
  const at = (rates, changes) => resultsOf(trialsWith('fork', 'opsPerSecond', rates, changes));
  const baseline = at([99, 100, 101]);
  const counts = (results) => {
    const { compared, regressions, improvements, warnings } = compareWithBaseline(
      results,
      baseline,
    );
    return [compared, regressions.length, improvements.length, warnings.length];
  };

  it('finds a real regression', () => {
    const [{ label, metric, before, after }] = compareWithBaseline(
      at([79, 80, 81]),
      baseline,
    ).regressions;
    assert.deepEqual([label, metric, before, after], ['fork', 'opsPerSecond', 100, 80]);
  });

  it('passes drift, noise and improvement', () => {
    assert.deepEqual(counts(at([93, 94, 95])), [1, 0, 0, 0]);
    assert.deepEqual(counts(at([60, 80, 100])), [1, 0, 0, 0]);
    assert.deepEqual(counts(at([150, 151, 152], { heapFactor: 2.5 })), [1, 0, 1, 0]);
  });

  it('compares nothing across sizes, and says so', () => {
    assert.deepEqual(counts(at([1, 1, 1], { liveBytes: MiB })), [0, 0, 0, 1]);
  });
});
