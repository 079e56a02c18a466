// Runs first in every thread of a program under `forkmark causal`.
import { subscribe } from 'node:diagnostics_channel';
import { performance } from 'node:perf_hooks';
import * as threads from 'node:worker_threads';
import { nativeSystem } from '../../../native/system.js';
import { joinLaunch, TIMED_RUN } from '../../../process/thread.js';
import { monotonicOffsetMs } from '../../../trace/monotonic.js';
import { observers } from '../../../trace/observer.js';
import { type Findings, HOOKS_GLOBAL, type RunSettings } from '../protocol.js';
import type { Clock } from './context.js';
import { type Board, createBoard, nativeCausal } from './delay-ledger.js';
import { loadedSources } from './sources.js';
import { substituteSources } from './substitute.js';
import { ThreadProfiler } from './thread-profiler.js';
import { interceptWakeups } from './wakeups.js';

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

// The thread on which Node runs module hooks is the only Worker without a port to its parent.
const isProgram = threads.isMainThread || threads.parentPort !== null;
const thread = isProgram && joinLaunch<RunSettings, Partial<Findings>>(__filename);
if (thread) {
  if (thread.settings.wrapping) substituteSources(thread.settings.wrapping);
  const ledger = nativeCausal().openCausalBooks('process');
  const board = (threads.getEnvironmentData(BOARD) as Board | undefined) ?? createBoard();
  threads.setEnvironmentData(BOARD, board);
  const profiler = new ThreadProfiler({ ...thread, ledger, board, clock: realClock() });
  Object.defineProperty(globalThis, HOOKS_GLOBAL, { value: profiler });
  observers.add(profiler);
  interceptWakeups(profiler);
  subscribe(TIMED_RUN, () => profiler.start());
  const listCode = () => ({ node: process.version, sources: loadedSources() });
  thread.reportAtEnd(() => ({
    thread: profiler.summary(),
    code: thread.settings.listsCode ? listCode() : undefined,
  }));
}
