import { performance } from 'node:perf_hooks';
import { messageOf } from '../base/errors.js';
import type { HeapMemory } from '../heap/memory.js';
import type { MarkReport } from '../native/heap.js';
import { nativeSystem } from '../native/system.js';
import type { Fallback } from '../trace/cycle.js';
import {
  type CollectorObserver,
  type ObservedHeap,
  observers,
  type Step,
} from '../trace/observer.js';
import type { Cycle } from './stats.js';

type Counts = Pick<Cycle, 'liveObjects' | 'liveBytes' | 'freedObjects' | 'freedBytes'>;

/** Who made a cycle's marks: a concurrent marker, the mutator in one pause, or it in steps. */
export type MarkedBy = 'marker' | 'mutator' | 'steps';

/** How often memory is sampled during a merge, when it can grow. A sample takes tens of µs. */
const MEMORY_SAMPLE_MS = 10;

let warned = false;

/** A measurement that fails is lost, and the user is told once. The cycle goes on. */
function measure(take: () => void): void {
  try {
    take();
  } catch (thrown) {
    if (warned) return;
    warned = true;
    process.emitWarning(
      `A cycle could not be measured, so its figures or its trace are incomplete: ${messageOf(thrown)}`,
      { code: 'FORKMARK_MEASUREMENT' },
    );
  }
}

function tell(message: (observer: CollectorObserver) => void): void {
  for (const observer of observers) measure(() => message(observer));
}

/** Times the steps of one cycle, tells the observers, and writes the cycle's record. */
export class CycleMeter {
  readonly startedAtMs = performance.now();
  readonly stepMs: Record<Step, number> = { capture: 0, mark: 0, sweep: 0, merge: 0, wait: 0 };
  report: MarkReport | null = null;
  /** The time from the cycle's start to the mark's end, less the capture and any failed mark. */
  untilMarkedMs = 0;

  private capturedAtMs: number | null = null;
  private markedAtMs = this.startedAtMs;
  private endedAtMs = this.startedAtMs;
  private step: Step | null = null;
  private stepStartMs = 0;
  private longestPauseMs = 0;
  private totalPauseMs = 0;
  private fallback: Fallback | null = null;
  private readonly faultsBefore = nativeSystem().pageFaults();
  private faults = 0;
  private residentBytes = 0;
  private sampledAtMs = 0;

  constructor(
    private readonly heap: ObservedHeap,
    private readonly memory: HeapMemory,
    private readonly collector: string,
    readonly number: number,
    readonly trigger: Cycle['trigger'],
  ) {}

  /** Begins a step, and ends the previous one if it is open. Returns the present time. */
  begin(step: Step): number {
    this.end();
    if (observers.size > 0) tell((observer) => observer.stepBegan?.(step));
    this.step = step;
    this.stepStartMs = performance.now();
    if (step === 'capture') this.capturedAtMs ??= this.stepStartMs;
    return this.stepStartMs;
  }

  /** Ends the open step, if there is one. */
  end(): void {
    const { step, heap, stepStartMs } = this;
    if (step === null) return;
    const nowMs = performance.now();
    this.step = null;
    this.stepMs[step] += nowMs - stepStartMs;
    if (step === 'merge' && nowMs - this.sampledAtMs > MEMORY_SAMPLE_MS) this.sampleMemory();
    if (observers.size > 0)
      tell((observer) => observer.stepEnded?.(step, heap, stepStartMs, nowMs));
  }

  /** Says that the cycle's real capture is still to come, so the time until then is preparation. */
  captureIsToCome(): void {
    this.capturedAtMs = null;
  }

  addPause(ms: number): void {
    this.longestPauseMs = Math.max(this.longestPauseMs, ms);
    this.totalPauseMs += ms;
  }

  marked(): void {
    this.markedAtMs = performance.now();
    this.sampleMemory();
    tell((observer) => observer.markAccepted?.(this.heap));
  }

  /** Notes why the cycle fell back. Only the first cause is kept. */
  fellBack(fallback: Fallback): void {
    if (this.fallback !== null) return;
    this.fallback = Object.freeze(fallback);
    tell((observer) => observer.fellBack?.(this.heap, fallback));
  }

  released(markedBy: MarkedBy, readReport: () => MarkReport): void {
    measure(() => {
      this.report = readReport();
    });
    if (this.report === null) return;
    const { pid, threads, ageMs, markMs } = this.report;
    const endedAtMs = performance.now() - ageMs;
    // A short mark can end before the capture does.
    const sinceStartMs = endedAtMs - this.startedAtMs - this.stepMs.capture;
    if (markedBy === 'steps') this.untilMarkedMs = this.markedAtMs - this.startedAtMs;
    else this.untilMarkedMs = markedBy === 'mutator' ? markMs : Math.max(markMs, sinceStartMs);
    if (markedBy !== 'marker') return;
    const mark = { cycle: this.number, pid, threads, startedAtMs: endedAtMs - markMs, endedAtMs };
    tell((observer) => observer.marked?.(this.heap, mark));
  }

  ended(): void {
    this.endedAtMs = performance.now();
    this.faults = nativeSystem().pageFaults() - this.faultsBefore;
  }

  /** Makes the cycle's record. Call it after the cycle's last pause, so that this one counts. */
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
      prepareMs: (this.capturedAtMs ?? this.startedAtMs) - this.startedAtMs,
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

  recorded(cycle: Cycle): void {
    tell((observer) => observer.cycleEnded?.(this.heap, cycle));
  }

  sampleMemory(): void {
    measure(() => {
      this.residentBytes = Math.max(this.residentBytes, this.memory.residentBytes());
    });
    this.sampledAtMs = performance.now();
  }
}
