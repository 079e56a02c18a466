// Harness: one-build
import assert from 'node:assert/strict';
import { policies } from 'forkmark';
import { createRandom } from '../../dist/base/random.js';
import { Pacer } from '../../dist/collect/pacer.js';

const MiB = 2 ** 20;
const LIMIT = 1000 * MiB;
const LIVE = 400 * MiB;
const STEP_MS = 0.25;

/** A mutator and a marker in simulated time, which call the pacer as the scheduler does. */
class Simulation {
  nowMs = 1e4;
  claimed = LIVE;
  used = LIVE;

  constructor({ policy = policies.latest(), concurrent = true } = {}) {
    this.policy = policy;
    this.pacer = new Pacer(LIMIT, concurrent, 0);
    this.pacer.measureRate(this.claimed, this.nowMs);
  }

  get spare() {
    return LIMIT - this.used - this.pacer.reserve.bytes;
  }

  run(rate) {
    this.nowMs += STEP_MS;
    this.claimed += rate * STEP_MS;
    this.used += rate * STEP_MS;
    this.pacer.measureRate(this.claimed, this.nowMs);
  }

  /** A slowdown of 0 is a mutator that sits the mark out. */
  cycle({ rate, slowdown, markMs }) {
    const { pacer } = this;
    while (this.used < this.policy.startAtBytes(pacer.policyInput(this.used, this.spare)))
      this.run(rate);
    const [startedAtMs, usedAtStart] = [this.nowMs, this.used];
    pacer.cycleStarted(this.claimed, this.used);
    let waitMs = 0;
    while (this.nowMs - startedAtMs < markMs) {
      const delayMs = pacer.takeDelayMs();
      waitMs += delayMs;
      this.nowMs += delayMs;
      if (delayMs > 0) continue;
      this.run(rate * slowdown);
      if (slowdown > 0) pacer.charge(this.claimed, this.spare, this.nowMs - startedAtMs, waitMs);
    }
    const leftBytes = this.spare;
    const sweepBytes = this.sweep(rate, usedAtStart - LIVE);
    pacer.cycleEnded(this.claimed, LIMIT - this.used, LIVE, markMs);
    return { usedAtStart, leftBytes, sweepBytes, waitShare: waitMs / markMs };
  }

  /** Sweeps only when the pacer demands it. Returns what was allocated meanwhile. */
  sweep(rate, garbageBytes) {
    const [heapBytes, claimedBefore] = [this.used, this.claimed];
    for (let step = 0; step < 1000; ) {
      if (this.pacer.sweepIsBehind(this.claimed, this.spare, (step * heapBytes) / 1000)) {
        this.used -= garbageBytes / 1000;
        step++;
      } else {
        this.run(rate);
      }
    }
    return this.claimed - claimedBefore;
  }

  cycles(count, load) {
    return Array.from({ length: count }, (_, cycle) => this.cycle(load(cycle)));
  }
}

const simulate = (count, load, options) => new Simulation(options).cycles(count, load);
const steady = { rate: 0.5 * MiB, slowdown: 0.2, markMs: 200 };
const neverFull = (cycles) => assert.ok(cycles.every(({ leftBytes }) => leftBytes > 0));

describe('the pacer', () => {
  it('settles on a late start with no waits under a steady load', () => {
    const cycles = simulate(12, () => steady);
    neverFull(cycles);
    for (const { leftBytes, waitShare } of cycles.slice(5)) {
      assert.equal(waitShare, 0);
      assert.ok(leftBytes < LIMIT / 20);
    }
  });

  it('starts earlier as soon as the rate steps up', () => {
    const cycles = simulate(10, (cycle) => ({ ...steady, rate: (cycle < 5 ? 0.5 : 3) * MiB }));
    neverFull(cycles);
    assert.ok(cycles[5].usedAtStart < cycles[4].usedAtStart - 100 * MiB);
    assert.ok(cycles[5].waitShare < 0.01);
  });

  it('rides out one mark that is six times as long by waiting, then stops waiting', () => {
    const cycles = simulate(8, (cycle) => ({ ...steady, markMs: cycle < 5 ? 200 : 1200 }));
    neverFull(cycles);
    assert.ok(cycles[5].waitShare > 0.3);
    assert.ok(cycles[6].waitShare < 0.01);
  });

  /** The waits of a mutator that a mark does not slow, after two cycles of another kind. */
  function waitShareAfter(lesson) {
    const satOut = { ...steady, slowdown: 0, markMs: 110 };
    const loads = [satOut, { ...satOut, ...lesson }, { ...steady, slowdown: 1 }];
    return simulate(3, (cycle) => loads[cycle])[2].waitShare;
  }

  it('expects a mark beside a busy mutator to outlast those that it sat out', () => {
    assert.equal(waitShareAfter({}), 0);
  });

  it('does not take one slow stretch for the cost of marking', () => {
    assert.ok(waitShareAfter({ slowdown: 0.5, markMs: 200 }) < 0.05);
  });

  it('has the whole heap swept within a quarter of the headroom', () => {
    for (const { sweepBytes } of simulate(5, () => steady).slice(1))
      assert.ok(sweepBytes > (LIMIT - LIVE) / 8 && sweepBytes <= (LIMIT - LIVE) / 4);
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
    assert.ok(cycles.every(({ leftBytes }) => leftBytes > -LIMIT / 64));
    assert.ok(cycles.at(-1).waitShare > 0.5);
  });

  it('leaves no runway for a mark that stops the world', () => {
    const cycles = simulate(3, () => ({ ...steady, slowdown: 0 }), { concurrent: false });
    for (const { leftBytes } of cycles) assert.ok(leftBytes > 0 && leftBytes < LIMIT / 200);
  });

  it('starts at a multiple of the live bytes under a proportional policy', () => {
    const cycles = simulate(6, () => steady, { policy: policies.proportional(1.5) });
    for (const { usedAtStart } of cycles.slice(1))
      assert.ok(Math.abs(usedAtStart - 1.5 * LIVE) < MiB);
  });
});
