import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { getHeapStatistics } from 'node:v8';
import { LatencyHistogram } from '../../../dist/bench/statistics/latency.js';
import { MemorySeries } from '../../../dist/bench/statistics/memory-series.js';
import { TimelineRecorder } from '../../../dist/bench/statistics/timeline.js';
import { utilisation } from '../../../dist/bench/statistics/utilisation.js';
import { Recorder } from '../../../dist/bench/trial/recorder.js';

const require = createRequire(import.meta.url);
const near = (actual, expected, share = 0.02) =>
  assert.ok(Math.abs(actual - expected) <= expected * share, `${actual} is not near ${expected}`);

/** Records operations that take `costMs(i)` on a clock of the test's own. A reading takes 1 µs. */
function simulate({ rate, operations }, costMs) {
  const clock = { ns: 2n ** 50n, readings: 0 };
  const path = require.resolve('../../../dist/bench/trial/recorder.js');
  const [real, cached] = [process.hrtime.bigint, require.cache[path]];
  process.hrtime.bigint = () => {
    clock.readings++;
    clock.ns += 1000n;
    return clock.ns;
  };
  delete require.cache[path];
  const recorder = new (require(path).Recorder)(rate);
  [process.hrtime.bigint, require.cache[path]] = [real, cached];
  const step = () => {
    clock.ns += BigInt(Math.round(costMs(recorder.operations) * 1e6));
  };
  while (recorder.operations < operations) recorder.runSlice(step, operations);
  return { recorder, readings: clock.readings };
}

describe('Recorder', () => {
  const stall = (i) => (i === 300 ? 200 : 0.01);

  it('counts about 200 late operations for a stall of 200 ms in a 1 kHz schedule', () => {
    const { recorder } = simulate({ rate: 1000, operations: 1000 }, stall);
    near(recorder.lateOperations, 200);
    near(recorder.elapsedMs, 1000);
    const { p99Ms, maxMs } = recorder.latency.summary();
    near(p99Ms, 190);
    near(maxMs, 200);
  });

  it('charges the same stall to one operation when there is no schedule', () => {
    const { recorder } = simulate({ operations: 1000 }, stall);
    assert.equal(recorder.lateOperations, 0);
    near(recorder.latency.summary().p99Ms, 0.011);
    near(recorder.latency.summary().maxMs, 200);
  });

  it('reads the clock once for each operation, and once for each millisecond', () => {
    const { recorder, readings } = simulate({ operations: 10_000 }, () => 0.009);
    near(readings, 10_000 + recorder.elapsedMs, 0.001);
  });

  it('sees a slowdown that has no pause in it', () => {
    // 100 operations a millisecond, but a tenth of that for 100 ms.
    const costMs = (i) => (i >= 30_000 && i < 31_000 ? 0.099 : 0.009);
    const windows = simulate({ operations: 80_000 }, costMs).recorder.windows.summary();
    const at = (ms) =>
      utilisation(
        windows.find(({ windowMs }) => windowMs === ms),
        100_000,
      );
    near(at(10), 0.1);
    near(at(100), 0.1);
    near(at(200), 0.55);
    assert.equal(windows.at(-1).windowMs, 500, 'no window is longer than the run');
  });

  it('gives no utilisation for a window that holds hardly any operations', () => {
    assert.equal(utilisation({ windowMs: 1, operations: 0 }, 1000), null);
  });

  it('allocates nothing once V8 has optimised it', () => {
    const recorder = new Recorder();
    const step = () => {};
    let bytesPerOperation = Infinity;
    for (let attempt = 0; attempt < 500 && !(bytesPerOperation < 1); attempt++) {
      const before = getHeapStatistics().used_heap_size;
      const last = recorder.operations + 10_000;
      while (recorder.operations < last) recorder.runSlice(step, last);
      const grownBytes = getHeapStatistics().used_heap_size - before;
      if (grownBytes >= 0) bytesPerOperation = grownBytes / 10_000;
    }
    assert.ok(bytesPerOperation < 1, `${bytesPerOperation} bytes for each operation`);
  });
});

describe('LatencyHistogram', () => {
  for (const unitMs of [1e-6, 1, 1000]) {
    it(`is within 1% on multiples of ${unitMs} ms`, () => {
      const histogram = new LatencyHistogram();
      for (let i = 1; i <= 10_000; i++) histogram.record(i * unitMs);
      const { p50Ms, p99Ms, p999Ms, maxMs, percentiles } = histogram.summary();
      near(p50Ms, 5000 * unitMs, 0.01);
      near(p99Ms, 9900 * unitMs, 0.01);
      near(p999Ms, 9990 * unitMs, 0.01);
      assert.equal(maxMs, 10_000 * unitMs);
      assert.equal(percentiles.at(-1).percentile, 99.99);
    });
  }
});

describe('TimelineRecorder', () => {
  it('keeps the end of a long run, and finds the rate between marks', () => {
    const timeline = new TimelineRecorder();
    const marks = [];
    for (let ms = 0, done = 0; ms < 100_000; ms++) {
      if (ms % 1000 === 0) marks.push([ms, ms + 700]);
      timeline.add(ms, done, 2 * ms);
      done += ms % 1000 < 700 ? 10 : 100;
    }
    assert.equal(timeline.rateOutside(marks), 100_000);
    assert.equal(timeline.excerpt([0, 1000]), null);
    const { atMs, faults } = timeline.excerpt([98_000, 99_000]);
    assert.ok(atMs[0] <= 98_000 && atMs.at(-1) >= 99_000 && atMs.length <= 202);
    assert.equal(faults.at(-1), 2 * (atMs.at(-1) - atMs[0]));
  });
});

describe('MemorySeries', () => {
  it('covers a long run with few samples, and keeps the peak of those it dropped', () => {
    let nowMs = 0;
    const series = new MemorySeries(() => (nowMs === 10 ? 9999 : 1));
    for (; nowMs < 100_000; nowMs++) series.sampleIfDue(nowMs);
    const samples = series.samples();
    assert.ok(samples.length <= 128 && samples[0].atMs === 0 && samples.at(-1).atMs > 97_000);
    assert.ok(samples.every(({ bytes }) => bytes === 1));
    assert.equal(series.peakBytes, 9999);
  });
});
