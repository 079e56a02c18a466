// Samples one thread: V8 takes the stacks, and the addon logs the thread's CPU clock beside them.
import type { Profiler, Session } from 'node:inspector';
import { loadAddon } from '../../native/addon.js';

/** `signal` reads the clock in V8's own signal handler; `poll` reads it from another thread. */
export const METHODS = ['signal', 'poll'] as const;

export interface SamplingSettings {
  readonly method: (typeof METHODS)[number];
  readonly intervalUs: number;
  /** Charge elapsed time, asleep or not. */
  readonly idle?: boolean;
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

interface NativeSampler {
  hasSampleSignal(): boolean;
  /** Drops any earlier log. A period of 0 chooses the signal method. */
  startCpuLog(pollPeriodUs: number): void;
  stopCpuLog(): CpuLog;
}

export const hasSignalMethod = (): boolean => loadAddon<NativeSampler>().hasSampleSignal();

// Taken now, because a test runner's fake timers may replace it.
const hrtimeNs = process.hrtime.bigint;
export const nowUs = (): number => Number(hrtimeNs() / 1000n);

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
 * The samples that count lie between the log's start and `toUs`, on the clock of `nowUs`.
 */
export function startSampling({ method, intervalUs }: SamplingSettings) {
  const session: Session = new (require('node:inspector').Session)();
  session.connect();
  call(session, 'Profiler.enable');
  call(session, 'Profiler.setSamplingInterval', { interval: intervalUs });
  const start = call(session, 'Profiler.start');
  const native = loadAddon<NativeSampler>();
  const restart = () => native.startCpuLog(method === 'poll' ? intervalUs / 2 : 0);
  restart();

  function stop(toUs: number) {
    const log = native.stopCpuLog();
    const end = call(session, 'Profiler.stop');
    const { profile } = end.result as Profiler.StopReturnType;
    const sampledIds = new Set(profile.nodes.map(({ callFrame }) => callFrame.scriptId));
    // Only V8 knows the `sourceMappingURL` of code which a loader made.
    const mapLinks = new Map<string, string>();
    session.on('Debugger.scriptParsed', ({ params: { scriptId, sourceMapURL = '' } }) => {
      if (sampledIds.has(scriptId)) mapLinks.set(scriptId, sourceMapURL);
    });
    session.post('Debugger.enable');
    session.disconnect();
    // V8's clock is usually ours. If not, the least shift that puts each end inside its call is used.
    const leastUs = Math.max(start.beforeUs - profile.startTime, end.beforeUs - profile.endTime);
    const mostUs = Math.min(start.afterUs - profile.startTime, end.afterUs - profile.endTime);
    const startTime = profile.startTime + Math.min(Math.max(0, leastUs), mostUs);
    return { stacks: { ...profile, startTime, endTime: toUs }, log, mapLinks };
  }
  return { restart, stop };
}
