import type { Cycle, Fallback } from './cycle.js';

/** Collector work on the mutator's thread. `mark` is a stop-the-world mark, or a step of one. */
export type Step = 'capture' | 'mark' | 'sweep' | 'merge' | 'wait';

/** A mark that ran away from the mutator's thread. Instants are `performance.now()` values. */
export interface ConcurrentMark {
  readonly cycle: number;
  readonly pid: number;
  /** The threads that marked, by OS thread id. The first one led. */
  readonly threads: readonly { readonly tid: number; readonly cpuMs: number }[];
  readonly startedAtMs: number;
  readonly endedAtMs: number;
}

/**
 * Watches every heap of this thread, for traces and profiles. It may be called from inside `alloc`,
 * so it must not run user code, touch a heap or throw. Steps do not nest.
 */
export interface CollectorObserver {
  stepBegan?(step: Step): void;
  stepEnded?(step: Step, heap: ObservedHeap, startedAtMs: number, endedAtMs: number): void;
  /** The mutator has accepted the marks, wherever they were made. The sweep comes next. */
  markAccepted?(heap: ObservedHeap): void;
  /** Once the marker has ended and its figures are in, which may be after some of the sweep. */
  marked?(heap: ObservedHeap, mark: ConcurrentMark): void;
  fellBack?(heap: ObservedHeap, fallback: Fallback): void;
  cycleEnded?(heap: ObservedHeap, cycle: Cycle): void;
}

export interface ObservedHeap {
  /** Counts from 1 in each thread. */
  readonly id: number;
  /** The number of the cycle in flight, or else of the last one. */
  readonly cycleNumber: number;
  readonly usedBytes: number;
}

export const observers = new Set<CollectorObserver>();
