import { KiB } from '../base/sizes.js';
import type { Heap } from '../collect/heap.js';
import type { Cycle } from '../collect/stats.js';
import { largest } from '../measure/statistics.js';
import type { Span } from '../measure/timeline.js';
import { nativeSystem } from '../native/system.js';
import type { Driver } from './driver.js';
import type { Measurement } from './result.js';
import { watchV8Collections } from './v8-collections.js';

export type RunMeasurement = Omit<
  Measurement,
  'limitBytes' | 'warmUpOperations' | 'checksum' | 'noiseFloorMs'
>;

function readCounters(heap: Heap | null) {
  const { user, system } = process.cpuUsage();
  const stats = heap?.stats();
  return {
    cpuMs: (user + system) / 1000 + (stats?.cloneCpuMs ?? 0),
    faults: nativeSystem().pageFaults(),
    totalPauseMs: stats?.totalPauseMs ?? 0,
    highWaterBytes: process.resourceUsage().maxRSS * KiB,
  };
}

/** What the driver saw, and how it lines up with the cycles. */
function summariseDriver(driver: Driver, cycles: readonly Cycle[]) {
  const { recorder, startedAtMs, timeline } = driver;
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
    undisturbedOpsPerSecond: timeline.rateOutside(marks) ?? opsPerSecond,
    latency: recorder.latency.summary(),
    lateOperations: recorder.lateOperations,
    worstWindows: recorder.windows.summary(),
    memory: driver.memory.samples(),
    timeline: lastCycle ? timeline.excerpt(around(lastCycle)) : null,
  };
}

/** Accounts for what the process and its heap spend from now until `stop`. */
export class Meter {
  readonly cycles: Cycle[] = [];
  private readonly stopWatchingV8 = watchV8Collections();
  private readonly before: ReturnType<typeof readCounters>;

  constructor(private readonly heap: Heap | null) {
    heap?.on('cycle', (cycle) => this.cycles.push(cycle));
    this.before = readCounters(heap);
  }

  async stop(driver: Driver): Promise<RunMeasurement> {
    const { heap, before } = this;
    const after = readCounters(heap);
    const cycles = [...this.cycles];
    const { startedAtMs, recorder, memory } = driver;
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
      ...summariseDriver(driver, cycles),
      cycles,
    };
  }
}
