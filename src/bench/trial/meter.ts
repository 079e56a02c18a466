import { KiB } from '../../base/sizes.js';
import type { Cycle } from '../../collect/stats.js';
import type { Heap } from '../../heap.js';
import { nativeSystem } from '../../native/system.js';
import { measureLoss } from '../statistics/lost-time.js';
import { largest } from '../statistics/statistics.js';
import type { Span } from '../statistics/timeline.js';
import type { OperationLoop } from './operation-loop.js';
import { cpuMsSoFar } from './other-load.js';
import type { TrialHeap } from './trial-heap.js';
import { stallsOf, watchV8Collections } from './v8-collections.js';

function readCounters(heap: Heap | null) {
  const stats = heap?.stats();
  return {
    cpuMs: cpuMsSoFar() + (stats?.cloneCpuMs ?? 0),
    faults: nativeSystem().pageFaults(),
    totalPauseMs: stats?.totalPauseMs ?? 0,
    highWaterBytes: process.resourceUsage().maxRSS * KiB,
  };
}

/** Leaves out a cycle that was in flight at the end, and what that cycle took. */
function lossOf(loop: OperationLoop, cycles: readonly Cycle[], inFlight: Cycle | undefined) {
  const { recorder, startedAtMs } = loop;
  if (loop.options.rate !== null) return null;
  const spanOf = (cycle: Cycle): Span => [
    cycle.startedAtMs - startedAtMs,
    cycle.endedAtMs - startedAtMs,
  ];
  const endMs = Math.min(recorder.elapsedMs, inFlight ? spanOf(inFlight)[0] : Infinity);
  return measureLoss(loop.timeline, cycles.map(spanOf), endMs);
}

/** What the loop saw, and how it lines up with the cycles. */
function summariseLoop(loop: OperationLoop, cycles: readonly Cycle[], inFlight: Cycle | undefined) {
  const { recorder, startedAtMs, timeline } = loop;
  const loss = lossOf(loop, cycles, inFlight);
  const { operations, elapsedMs } = recorder;
  const opsPerSecond = (1000 * operations) / elapsedMs;
  const marks = cycles.map((c): Span => [c.startedAtMs - startedAtMs, c.markedAtMs - startedAtMs]);
  const around = (cycle: Cycle): Span => {
    const marginMs = 5 + (cycle.endedAtMs - cycle.startedAtMs) / 5;
    return [cycle.startedAtMs - startedAtMs - marginMs, cycle.endedAtMs - startedAtMs + marginMs];
  };
  const lastCycle = cycles.at(-1);
  return {
    operations,
    startedAtMs,
    elapsedMs,
    opsPerSecond,
    undisturbedOpsPerSecond:
      loss?.undisturbedOpsPerSecond ?? timeline.rateOutside(marks) ?? opsPerSecond,
    lostMsPerCycle: loss?.lostMsPerCycle ?? null,
    latency: recorder.latency.summary(),
    lateOperations: recorder.lateOperations,
    worstWindows: recorder.windows.summary(),
    memory: loop.memory.samples(),
    timeline: lastCycle ? timeline.excerpt(around(lastCycle)) : null,
  };
}

/** Accounts for what the process and its heap spend from now until `stop`. */
export class Meter {
  readonly cycles: Cycle[] = [];
  private readonly listenersMs: number[] = [];
  private readonly stopWatchingV8 = watchV8Collections();
  private readonly before: ReturnType<typeof readCounters>;

  constructor(private readonly heap: TrialHeap | null) {
    heap?.watchers.push((cycle, listenerMs) => {
      this.cycles.push(cycle);
      if (listenerMs !== null) this.listenersMs.push(listenerMs);
    });
    this.before = readCounters(heap);
  }

  async stop(loop: OperationLoop) {
    const { heap, before } = this;
    const after = readCounters(heap);
    const cycles = [...this.cycles];
    const listeners = this.listenersMs.length > 0 ? stallsOf(this.listenersMs) : null;
    const { startedAtMs, recorder, memory } = loop;
    memory.sample(recorder.elapsedMs);
    // A cycle in flight is not listed, but its pauses and its memory count.
    while (heap && heap.phase !== 'idle') heap.safepoint();
    const v8Collections = await this.stopWatchingV8([
      startedAtMs,
      startedAtMs + recorder.elapsedMs,
    ]);
    // The OS's own high-water mark would count a page twice where a heap maps it twice.
    const highWaterBytes = after.highWaterBytes > before.highWaterBytes ? after.highWaterBytes : 0;
    const peaksBytes = heap ? this.cycles.map((c) => c.peakMemoryBytes) : [highWaterBytes];
    const pausesMs = this.cycles.map((cycle) => cycle.longestPauseMs);
    return {
      longestPauseMs: heap ? largest(pausesMs) : v8Collections.longestMs,
      totalPauseMs: heap ? after.totalPauseMs - before.totalPauseMs : v8Collections.totalMs,
      peakMemoryBytes: largest([memory.peakBytes, ...peaksBytes]),
      cpuMs: Math.max(0, after.cpuMs - before.cpuMs - recorder.spunMs),
      faults: after.faults - before.faults,
      v8Collections,
      listeners,
      ...summariseLoop(loop, cycles, this.cycles[cycles.length]),
      cycles,
    };
  }
}
