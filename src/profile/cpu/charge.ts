// Shares a thread's measured CPU time among the stack samples that found it running.
//
// V8 samples by the wall clock. The CPU time between two samples goes to the later one if that was
// running, else to the earlier one. Between two sleeping samples it is a burst that no sample saw,
// and waits for the next running sample: bursts are hit in proportion to their length, so on average
// each function gets its due.
import type { CpuLog, SamplingSettings } from './sampler.js';

/** Being sampled wakes a sleeper for a few tens of microseconds. That is not the program's time. */
const WAKE_UP_US = 100;
/** A burst that no sample follows within this many intervals belongs to no known stack. */
const CARRY_INTERVALS = 50;
/** V8 rounds its instants to whole microseconds. */
const ROUNDING_US = 2;

/** The index of the last reading at or before `timeUs`, or 0. */
function readingAt({ timesUs }: CpuLog, timeUs: number): number {
  let low = 0;
  for (let high = timesUs.length - 1; low < high; ) {
    const middle = (low + high + 1) >>> 1;
    if (timesUs[middle] <= timeUs) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Each sample has a reading of its own, taken just before it. */
const signalObserver = (log: CpuLog) => (timeUs: number) => {
  const index = readingAt(log, timeUs + ROUNDING_US);
  return { cpuUs: log.cpuUs[index], running: log.asleep[index] === 0 };
};

function interpolateCpuUs(log: CpuLog, timeUs: number): number {
  const { timesUs, cpuUs } = log;
  const index = readingAt(log, timeUs);
  if (index === timesUs.length - 1 || timeUs <= timesUs[index]) return cpuUs[index];
  const fraction = (timeUs - timesUs[index]) / (timesUs[index + 1] - timesUs[index]);
  return cpuUs[index] + fraction * (cpuUs[index + 1] - cpuUs[index]);
}

/** A thread was running if its clock advanced both just before the sample and just after it. */
function pollObserver(log: CpuLog, intervalUs: number) {
  const stepsUs = log.cpuUs.map((us, i) => us - log.cpuUs[i - 1]).filter((us) => us > 0);
  const tickUs = stepsUs.reduce((a, b) => Math.min(a, b), Infinity);
  // Some clocks advance only at the scheduler's tick, and the window must span one.
  const windowUs = Math.max(Math.min(intervalUs, 1000), 1.5 * tickUs);
  return (timeUs: number) => {
    const cpuUs = interpolateCpuUs(log, timeUs);
    const beforeUs = cpuUs - interpolateCpuUs(log, timeUs - windowUs);
    const afterUs = interpolateCpuUs(log, timeUs + windowUs) - cpuUs;
    return { cpuUs, running: Math.min(beforeUs, afterUs) > 2 * WAKE_UP_US };
  };
}

/** Gives a weight to each of the samples, whose instants are `timesUs`, in order. */
export function chargeCpuTime(timesUs: readonly number[], log: CpuLog, settings: SamplingSettings) {
  const { method, intervalUs } = settings;
  const observe = method === 'signal' ? signalObserver(log) : pollObserver(log, intervalUs);
  const weightsUs = new Float64Array(timesUs.length);
  let bursts: { timeUs: number; cpuUs: number }[] = [];
  let unseenUs = 0;
  let previous = { cpuUs: log.cpuUs[0], running: false };

  for (const [index, timeUs] of timesUs.entries()) {
    const current = observe(timeUs);
    const cpuUs = current.cpuUs - previous.cpuUs;
    if (current.running) {
      weightsUs[index] = cpuUs;
      for (const burst of bursts) {
        if (timeUs - burst.timeUs <= CARRY_INTERVALS * intervalUs) weightsUs[index] += burst.cpuUs;
        else unseenUs += burst.cpuUs;
      }
      bursts = [];
    } else if (previous.running) weightsUs[index - 1] += cpuUs;
    else if (cpuUs > WAKE_UP_US) bursts.push({ timeUs, cpuUs });
    previous = current;
  }
  for (const burst of bursts) unseenUs += burst.cpuUs;
  return { weightsUs, unseenUs };
}
