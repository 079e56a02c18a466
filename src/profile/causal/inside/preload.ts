// Runs first in every thread of a program under `forkmark causal`.
import { subscribe } from 'node:diagnostics_channel';
import { performance } from 'node:perf_hooks';
import {
  getEnvironmentData,
  isMainThread,
  parentPort,
  setEnvironmentData,
} from 'node:worker_threads';
import { monotonicOffsetMs } from '../../../measure/monotonic.js';
import { observers } from '../../../measure/observer.js';
import { nativeSystem } from '../../../native/system.js';
import { joinLaunch, type LaunchedThread, TIMED_RUN } from '../../launch/thread.js';
import { HOOKS_GLOBAL, type Report, type RunSettings } from '../protocol.js';
import { Board, nativeCausal } from './books.js';
import type { Clock } from './debtor.js';
import { watchMeetings } from './meetings.js';
import { substituteSources } from './substitute.js';
import { ThreadProfiler } from './thread-profiler.js';

const BOARD = 'forkmark.causal';

function realClock(): Clock {
  const offsetMs = monotonicOffsetMs();
  // Taken now, because a program under test may fake its timers.
  const now = performance.now.bind(performance);
  return {
    nowNs: () => Math.round((now() + offsetMs) * 1e6),
    cpuNs: nativeSystem().threadCpuNs,
    pause: nativeCausal().causalPause,
    idleNs: () => performance.nodeTiming.idleTime * 1e6,
  };
}

function profileThisThread({ settings, report, onEnd }: LaunchedThread<RunSettings, Report>): void {
  const { wrapping } = settings;
  if (wrapping !== undefined) substituteSources(wrapping);

  const clock = realClock();
  const books = nativeCausal().openCausalBooks('process');
  const board = new Board(getEnvironmentData(BOARD) as SharedArrayBuffer | undefined);
  setEnvironmentData(BOARD, board.buffer);
  const functionNames = wrapping?.names ?? [];
  const profiler = new ThreadProfiler({ books, board, clock, settings, functionNames, report });
  const { debtor } = profiler;
  Object.defineProperty(globalThis, HOOKS_GLOBAL, { value: profiler });
  observers.add(profiler);
  watchMeetings(profiler);
  if (isMainThread) profiler.selectFixed();
  else process.on('exit', () => debtor.pay());

  // The profiler's own start is left out of a run's time, and with it Node's.
  let startNs = clock.nowNs();
  let beforeNs = 0;
  const busyBy = (nowNs: number) =>
    nowNs - debtor.asleepNs(nowNs) + (isMainThread ? books.markerBusyNs() : 0);
  const begin = () => {
    startNs = clock.nowNs();
    beforeNs = busyBy(startNs);
    profiler.endSetUp();
  };
  if (settings.hasSetUp && isMainThread) subscribe(TIMED_RUN, begin);
  else begin();
  onEnd(() => {
    const endNs = clock.nowNs();
    const busyNs = busyBy(endNs) - beforeNs;
    const delayNs = books.totalNs(endNs) - debtor.owedNs(endNs);
    const calls = [...profiler.calls];
    report({
      thread: { pid: process.pid, main: isMainThread, startNs, endNs, busyNs, delayNs, calls },
    });
  });
}

// The thread on which Node runs module hooks is the only Worker without a port to its parent.
if (isMainThread || parentPort !== null) {
  const thread = joinLaunch<RunSettings, Report>(__filename);
  if (thread !== undefined) profileThisThread(thread);
}
