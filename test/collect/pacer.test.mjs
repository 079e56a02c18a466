import assert from 'node:assert/strict';
import {
  delayMsPerByte,
  expectedMarkMs,
  FIRST_MODEL,
  learn,
  runwayBytes,
  sweepDueBytes,
} from '../../dist/collect/pacer.js';
import { createRandom } from '../../dist/workloads/random.js';

const MiB = 2 ** 20;
const LIMIT = 1000 * MiB;
const LIVE = 400 * MiB;

/** Runs a mutator in 1 ms steps. `load(cycle)` gives its rate, its slowdown and the mark's length. */
function simulate(cycles, load, firstModel = FIRST_MODEL) {
  let model = firstModel;
  let used = LIVE;
  return Array.from({ length: cycles }, (_, cycle) => {
    const { rate, slowdown, markMs } = load(cycle);
    const start = used;
    while (LIMIT - used > runwayBytes(model, used, LIMIT, rate)) used += rate;
    const atCapture = used;
    const expectedMs = expectedMarkMs(model, used);
    const during = rate * slowdown;
    let waitMs = 0;
    for (let elapsedMs = 0; elapsedMs < markMs; elapsedMs++) {
      const running =
        1 / (1 + during * delayMsPerByte(expectedMs, elapsedMs, LIMIT - used, during));
      used += during * running;
      waitMs += 1 - running;
    }
    const leftBytes = LIMIT - used;
    model = learn(model, {
      markMs,
      liveBytes: LIVE,
      allocatedBytes: atCapture - start,
      bytesPerMsBefore: rate,
      bytesPerMsDuring: during,
    });
    used = LIVE + used - atCapture;
    return { leftBytes, waitShare: waitMs / markMs };
  });
}

const steady = { rate: 0.5 * MiB, slowdown: 0.2, markMs: 200 };
const neverFull = (cycles) => assert.ok(cycles.every(({ leftBytes }) => leftBytes > 0));

describe('the pacer', () => {
  it('settles on a late start with no waits under a steady load', () => {
    const cycles = simulate(10, () => steady);
    neverFull(cycles);
    for (const { leftBytes, waitShare } of cycles.slice(3)) {
      assert.equal(waitShare, 0);
      assert.ok(leftBytes < LIMIT / 50);
    }
  });

  it('starts earlier as soon as the rate steps up', () => {
    const cycles = simulate(10, (cycle) => ({ ...steady, rate: (cycle < 5 ? 0.5 : 3) * MiB }));
    neverFull(cycles);
    assert.ok(cycles[5].waitShare < 0.01);
  });

  it('rides out one mark that is three times as long by waiting, then stops waiting', () => {
    const cycles = simulate(8, (cycle) => ({ ...steady, markMs: cycle < 5 ? 200 : 600 }));
    neverFull(cycles);
    assert.ok(cycles[5].waitShare > 0.3);
    assert.ok(cycles[6].waitShare < 0.01);
  });

  /** A model that has seen the live data twice, so that it expects no growth. */
  function taught(sample) {
    const seen = {
      liveBytes: LIVE,
      allocatedBytes: LIVE,
      bytesPerMsBefore: steady.rate,
      ...sample,
    };
    return learn(learn(FIRST_MODEL, { ...seen, bytesPerMsDuring: 0 }), seen);
  }
  const unslowed = () => ({ ...steady, slowdown: 1 });

  it('expects a mark beside a busy mutator to outlast those that it sat out', () => {
    const [first] = simulate(1, unslowed, taught({ markMs: 110, bytesPerMsDuring: 0 }));
    assert.ok(first.waitShare < 0.01);
  });

  it('does not take one slow stretch for the cost of marking', () => {
    const [first] = simulate(
      1,
      unslowed,
      taught({ markMs: 200, bytesPerMsDuring: steady.rate / 2 }),
    );
    assert.ok(first.waitShare < 0.01);
  });

  it('has the whole heap swept before the longest runway can begin', () => {
    for (const liveBytes of [0, LIVE, 0.9 * LIMIT]) {
      const model = { ...FIRST_MODEL, liveBytes };
      const beforeRunway = LIMIT - liveBytes - runwayBytes(model, LIMIT, LIMIT, LIMIT);
      assert.ok(sweepDueBytes(model, LIMIT, beforeRunway) >= LIMIT);
      assert.ok(sweepDueBytes(model, LIMIT, beforeRunway / 10) < LIMIT);
    }
  });

  it('waits little under a jittery load', () => {
    const random = createRandom(1);
    const jitter = (value) => value * (0.75 + random() / 2);
    const cycles = simulate(100, () => ({
      ...steady,
      rate: jitter(steady.rate),
      markMs: jitter(200),
    }));
    neverFull(cycles);
    assert.ok(cycles.reduce((sum, { waitShare }) => sum + waitShare, 0) / cycles.length < 0.05);
  });

  it('slows a mutator that outruns the marker', () => {
    const cycles = simulate(10, () => ({ rate: 10 * MiB, slowdown: 1, markMs: 200 }));
    neverFull(cycles);
    assert.ok(cycles.at(-1).waitShare > 0.5);
  });
});
