// Harness: one-build
import assert from 'node:assert/strict';
import { chargeCpuTime } from '../../../dist/profile/cpu/charge.js';

/** A sample each millisecond, each with the CPU time since the last and whether it was asleep. */
function chargeBySignal(steps) {
  let cpuUs = 0;
  const readings = [[0, 0], ...steps];
  const log = {
    timesUs: readings.map((_, index) => index * 1000),
    cpuUs: readings.map(([stepUs]) => (cpuUs += stepUs)),
    asleep: readings.map(([, asleep]) => asleep),
  };
  const charges = chargeCpuTime(log.timesUs.slice(1), log, { method: 'signal', intervalUs: 1000 });
  return [[...charges.weightsUs], charges.unseenUs];
}

/** A thread that runs from 20 to 60 ms of 100, on a clock that advances every `tickUs`. */
function chargeByPolling(tickUs) {
  const timesUs = Array.from({ length: 201 }, (_, index) => index * 500);
  const cpuUs = timesUs.map((us) => Math.min(Math.max(us - (us % tickUs) - 20_000, 0), 40_000));
  const samplesUs = Array.from({ length: 100 }, (_, index) => index * 1000 + 300);
  const settings = { method: 'poll', intervalUs: 1000 };
  const { weightsUs } = chargeCpuTime(samplesUs, { timesUs, cpuUs }, settings);
  return (fromMs, toMs) => weightsUs.slice(fromMs, toMs).reduce((sum, us) => sum + us, 0);
}

const [RUNNING, ASLEEP] = [0, 1];
const sleep = (count) => Array(count).fill([20, ASLEEP]);

describe('charging CPU time to samples', () => {
  it('gives the end of a burst to the burst, and nothing to the sleep', () => {
    const steps = [[400, RUNNING], [1000, RUNNING], [700, ASLEEP], ...sleep(2)];
    assert.deepEqual(chargeBySignal(steps), [[400, 1700, 0, 0, 0], 0]);
  });

  it('does not hand the cost of waking a sleeper to the code that runs next', () => {
    assert.equal(chargeBySignal([...sleep(40), [500, RUNNING]])[0].at(-1), 500);
  });

  it('carries a burst that no sample saw to the next running sample', () => {
    assert.deepEqual(chargeBySignal([[300, ASLEEP], ...sleep(1), [200, RUNNING]]), [
      [0, 0, 500],
      0,
    ]);
  });

  it('sets such a burst apart if no running sample is near', () => {
    const [weightsUs, unseenUs] = chargeBySignal([[300, ASLEEP], ...sleep(60), [200, RUNNING]]);
    assert.deepEqual([weightsUs.at(-1), unseenUs], [200, 300]);
  });

  it('by polling charges exactly the samples within the burst', () => {
    const between = chargeByPolling(1);
    assert.deepEqual([between(0, 20), between(20, 60), between(60, 100)], [0, 40_000, 0]);
  });

  it('by polling copes with a clock that moves every 10 ms', () => {
    const between = chargeByPolling(10_000);
    assert.deepEqual([between(0, 20), between(20, 60), between(60, 100)], [0, 40_000, 0]);
  });
});
