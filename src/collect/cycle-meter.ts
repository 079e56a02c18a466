import { performance } from 'node:perf_hooks';
import type { HeapMemory } from '../heap/memory.js';
import type { Fallback } from '../measure/cycle.js';
import { type ObservedHeap, observers, type Step } from '../measure/observer.js';
import type { MarkReport } from '../native/heap.js';
import { nativeSystem } from '../native/system.js';
import type { CollectorName } from './collectors.js';
import type { Cycle } from './stats.js';

type Counts = Pick<Cycle, 'liveObjects' | 'liveBytes' | 'freedObjects' | 'freedBytes'>;

/** Memory can still grow while a merge goes on; reading it takes some tens of microseconds. */
const MEMORY_SAMPLE_MS = 10;

/** Times the steps of one cycle, tells the observers, and writes the cycle's record. */
export class CycleMeter {
  readonly startedAtMs = performance.now();
  markedAtMs = this.startedAtMs;
  readonly stepMs: Record<Step, number> = { capture: 0, mark: 0, sweep: 0, merge: 0, wait: 0 };
  report: MarkReport | null = null;

  private endedAtMs = this.startedAtMs;
  private step: Step = 'capture';
  private stepStartMs = 0;
  private longestPauseMs = 0;
  private totalPauseMs = 0;
  private fallback: Fallback | null = null;
  private faults = -nativeSystem().pageFaults();
  private residentBytes = 0;
  private sampledAtMs = 0;

  constructor(
    private readonly heap: ObservedHeap,
    private readonly memory: HeapMemory,
    private readonly collector: CollectorName,
    readonly number: number,
    readonly trigger: Cycle['trigger'],
  ) {}

  /** Returns the time. */
  begin(step: Step): number {
    if (observers.size > 0) for (const observer of observers) observer.stepBegan?.(step);
    this.step = step;
    this.stepStartMs = performance.now();
    return this.stepStartMs;
  }

  end(): void {
    const { step, heap, stepStartMs } = this;
    const nowMs = performance.now();
    this.stepMs[step] += nowMs - stepStartMs;
    if (step === 'merge' && nowMs - this.sampledAtMs > MEMORY_SAMPLE_MS) this.sampleMemory();
    if (observers.size === 0) return;
    for (const observer of observers) observer.stepEnded?.(step, heap, stepStartMs, nowMs);
  }

  addPause(ms: number): void {
    this.longestPauseMs = Math.max(this.longestPauseMs, ms);
    this.totalPauseMs += ms;
  }

  marked(): void {
    this.markedAtMs = performance.now();
    this.sampleMemory();
    for (const observer of observers) observer.markAccepted?.(this.heap);
  }

  fellBack(fallback: Fallback): void {
    this.fallback ??= Object.freeze(fallback);
    for (const observer of observers) observer.fellBack?.(this.heap, fallback);
  }

  released(report: MarkReport): void {
    this.report = report;
    if (observers.size === 0 || this.stepMs.mark > 0) return;
    const endedAtMs = performance.now() - report.ageMs;
    const { pid, threads } = report;
    const mark = {
      cycle: this.number,
      pid,
      threads,
      startedAtMs: endedAtMs - report.markMs,
      endedAtMs,
    };
    for (const observer of observers) observer.marked?.(this.heap, mark);
  }

  ended(): void {
    this.endedAtMs = performance.now();
    this.faults += nativeSystem().pageFaults();
  }

  /** After the pause in which the cycle ended, so that this pause counts too. */
  record(counts: Counts): Cycle {
    const { report, stepMs } = this;
    const copiedBytes = report?.copiedBytes ?? 0;
    return Object.freeze({
      number: this.number,
      collector: this.collector,
      trigger: this.trigger,
      fallback: this.fallback,
      ...counts,
      startedAtMs: this.startedAtMs,
      markedAtMs: this.markedAtMs,
      endedAtMs: this.endedAtMs,
      captureMs: stepMs.capture,
      markMs: report?.markMs ?? 0,
      markCpuMs: report?.threads.reduce((sum, thread) => sum + thread.cpuMs, 0) ?? 0,
      sweepMs: stepMs.sweep,
      mergeMs: stepMs.merge,
      waitMs: stepMs.wait,
      longestPauseMs: this.longestPauseMs,
      totalPauseMs: this.totalPauseMs,
      faults: this.faults,
      copiedBytes: copiedBytes < 0 ? null : copiedBytes,
      peakMemoryBytes: this.residentBytes + (report?.cloneBytes ?? 0),
    });
  }

  sampleMemory(): void {
    this.residentBytes = Math.max(this.residentBytes, this.memory.residentBytes());
    this.sampledAtMs = performance.now();
  }
}
