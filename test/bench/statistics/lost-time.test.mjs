import assert from 'node:assert/strict';
import { measureLoss } from '../../../dist/bench/statistics/lost-time.js';
import { TimelineRecorder } from '../../../dist/bench/statistics/timeline.js';

/** A cycle takes the last 100 ms of each second. `speed` is operations a millisecond. */
function lossOf(seconds, speed, cycleMs = 100) {
  const timeline = new TimelineRecorder();
  for (let atMs = 0, done = 0; atMs < 1000 * seconds; atMs++) {
    done += speed(atMs % 1000, atMs);
    timeline.add(atMs + 1, done, 0);
  }
  const ends = Array.from({ length: Math.floor(seconds) }, (_, i) => 1000 * (i + 1));
  const cycles = ends.map((endMs) => [endMs - cycleMs, endMs]);
  return measureLoss(timeline, cycles, 1000 * seconds);
}

describe('the time lost in a cycle', () => {
  const stopped = (ms) => (ms < 900 ? 10 : 0);

  it('is the pause, if nothing else slows the run', () => {
    assert.deepEqual(lossOf(3.5, stopped), {
      undisturbedOpsPerSecond: 10_000,
      lostMsPerCycle: 100,
    });
  });

  it('includes a slow stretch after the cycle has ended', () => {
    const speed = (ms, atMs) => (atMs >= 1000 && ms < 200 ? 5 : stopped(ms));
    assert.equal(lossOf(3.5, speed).lostMsPerCycle, 200);
  });

  it('leaves out a slow start', () => {
    assert.equal(lossOf(3.5, (ms, atMs) => (atMs < 200 ? 1 : stopped(ms))).lostMsPerCycle, 100);
  });

  it('is right for a run that is longer than the timeline keeps', () => {
    assert.equal(lossOf(50.5, stopped).lostMsPerCycle, 100);
  });

  it('is absent without a cycle, or without quiet between cycles', () => {
    assert.deepEqual([lossOf(0.5, stopped), lossOf(3, () => 10, 950)], [null, null]);
  });
});
