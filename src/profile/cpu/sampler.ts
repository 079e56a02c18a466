// Samples one thread: V8 takes the stacks, and the addon logs the thread's CPU clock beside them.
import type { Profiler, Session } from 'node:inspector';
import { loadAddon } from '../../native/addon.js';

/** `signal` reads the clock in V8's own signal handler; `poll` reads it from another thread. */
export const METHODS = ['signal', 'poll'] as const;
export type Method = (typeof METHODS)[number];

export interface SamplingSettings {
  readonly method: Method;
  readonly intervalUs: number;
  /** Charge elapsed time, asleep or not. */
  readonly idle: boolean;
}

/** Readings of a thread's CPU clock, in order of time. */
export interface CpuLog {
  readonly timesUs: Float64Array;
  readonly cpuUs: Float64Array;
  /** 1 where the signal found the thread asleep. Polling cannot tell, and gives 0. */
  readonly asleep: Uint8Array;
  /** Whether the log ended early for lack of room. */
  readonly full: boolean;
}

export interface Sampled {
  /** Its instants are on the log's clock, that of `process.hrtime`. */
  readonly stacks: Profiler.Profile;
  readonly log: CpuLog;
  /** By script id, its `sourceMappingURL`. Only V8 knows that of code which a loader made. */
  readonly mapLinks: ReadonlyMap<string, string>;
}

interface NativeSampler {
  hasSampleSignal(): boolean;
  /** A period of 0 chooses the signal method. */
  startCpuLog(pollPeriodUs: number): void;
  stopCpuLog(): CpuLog;
}

export const hasSignalMethod = (): boolean => loadAddon<NativeSampler>().hasSampleSignal();

// Taken now, because a test runner's fake timers may replace it.
const hrtimeNs = process.hrtime.bigint;
export const nowUs = (): number => Number(hrtimeNs() / 1000n);

/** The index of the last reading at or before `timeUs`, or 0. */
export function readingAt({ timesUs }: CpuLog, timeUs: number): number {
  let low = 0;
  for (let high = timesUs.length - 1; low < high; ) {
    const middle = (low + high + 1) >>> 1;
    if (timesUs[middle] <= timeUs) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** A session on its own thread answers before `post` returns. */
function call(session: Session, method: string, params: object = {}) {
  let failure: Error | null = null;
  let result: object | undefined;
  const beforeUs = nowUs();
  session.post(method, params, (error, answer) => {
    [failure, result] = [error, answer];
  });
  if (failure) throw failure;
  return { result, beforeUs, afterUs: nowUs() };
}

/**
 * Call this before anything loads the addon. All Node-API functions share one entry point, so V8 would
 * give all their time to one of those that exist now. With none, it goes to each one's caller.
 *
 * Returns the function that stops sampling, and keeps what lies between two instants.
 */
export function startSampling({ method, intervalUs }: SamplingSettings) {
  const session: Session = new (require('node:inspector').Session)();
  session.connect();
  call(session, 'Profiler.enable');
  call(session, 'Profiler.setSamplingInterval', { interval: intervalUs });
  const start = call(session, 'Profiler.start');
  const native = loadAddon<NativeSampler>();
  native.startCpuLog(method === 'poll' ? intervalUs / 2 : 0);

  return (fromUs: number | undefined, toUs: number): Sampled => {
    const whole = native.stopCpuLog();
    const stop = call(session, 'Profiler.stop');
    const { profile } = stop.result as Profiler.StopReturnType;
    const sampledIds = new Set(profile.nodes.map(({ callFrame }) => callFrame.scriptId));
    const mapLinks = new Map<string, string>();
    session.on('Debugger.scriptParsed', ({ params: { scriptId, sourceMapURL = '' } }) => {
      if (sampledIds.has(scriptId)) mapLinks.set(scriptId, sourceMapURL);
    });
    session.post('Debugger.enable');
    session.disconnect();
    // V8's clock is usually ours. If not, the least shift that puts each end inside its call is used.
    const leastUs = Math.max(start.beforeUs - profile.startTime, stop.beforeUs - profile.endTime);
    const mostUs = Math.min(start.afterUs - profile.startTime, stop.afterUs - profile.endTime);
    const shiftUs = Math.min(Math.max(0, leastUs), mostUs);
    profile.startTime += shiftUs;
    profile.endTime = toUs;
    const first = readingAt(whole, fromUs ?? 0);
    const [timesUs, cpuUs] = [whole.timesUs.subarray(first), whole.cpuUs.subarray(first)];
    const log = { timesUs, cpuUs, asleep: whole.asleep.subarray(first), full: whole.full };
    return { stacks: profile, log, mapLinks };
  };
}
