/** Why a cycle had to mark stop-the-world. */
export interface Fallback {
  /**
   * `ERR_CAPTURE_FAILED`, `ERR_MARKER_DIED`, `ERR_MARKER_STALLED`, `ERR_READ_FAILED`,
   * `ERR_COLLECTOR_FAILED` or `ERR_VERIFICATION`.
   */
  readonly code: string;
  readonly message: string;
}

/** What one cycle did and cost. Instants (`…AtMs`) are on the clock of `performance.now()`. */
export interface Cycle<Name extends string = string> {
  /** Counts from 1 in each heap. */
  readonly number: number;
  /** The heap's collector. If `fallback` is set, the mark that counted was stop-the-world. */
  readonly collector: Name;
  /** `nursery` is a minor cycle's, whose live counts include old objects that have died. */
  readonly trigger: 'explicit' | 'pacer' | 'nursery' | 'exhaustion' | 'stress';
  readonly fallback: Fallback | null;

  /** Reachable at the capture, or handed out by a weak ref during the mark. */
  readonly liveObjects: number;
  readonly liveBytes: number;
  readonly freedObjects: number;
  readonly freedBytes: number;

  readonly startedAtMs: number;
  /** When the mutator accepted the marks, and the sweep began. */
  readonly markedAtMs: number;
  readonly endedAtMs: number;

  /** Elapsed time from the start to the capture, while the mutator ran on. */
  readonly prepareMs: number;
  readonly captureMs: number;
  /** Elapsed time of the mark, wherever it ran. Of a mark in steps, the sum of the steps. */
  readonly markMs: number;
  /** CPU time of the mark, over all of its threads. */
  readonly markCpuMs: number;
  /** The mutator's time in sweep slices, giving memory back included. */
  readonly sweepMs: number;
  /** The mutator's time in `remap`'s merge slices. */
  readonly mergeMs: number;
  /** The mutator's time waiting for the marker. */
  readonly waitMs: number;
  readonly longestPauseMs: number;
  readonly totalPauseMs: number;

  /** Page faults from the start to the end: the mutator's on Linux, elsewhere the process's. */
  readonly faults: number;
  /** Memory duplicated to keep the image frozen; null where the OS does not tell. */
  readonly copiedBytes: number | null;
  /** Resident memory of the process and the clone at the cycle's fullest, shared pages once. */
  readonly peakMemoryBytes: number;
}
