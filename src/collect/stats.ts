import type { HeapLayout } from '../heap/memory.js';

export type { Cycle } from '../trace/cycle.js';

export interface HeapStats {
  /** The name of the collector that really runs, never `snapshot`. */
  readonly collector: string;
  readonly layout: HeapLayout;
  /** Why the default or `snapshot` fell to a second choice, or why the collector is slower here. */
  readonly collectorNote: string | null;
  /** Completed cycles, and how many of them fell back. */
  readonly cycles: number;
  readonly fallbacks: number;
  readonly limitBytes: number;
  /** The bytes that are allocated and not yet swept. */
  readonly usedBytes: number;
  /** The bytes that the last completed cycle found live. */
  readonly liveBytes: number;
  /** The bytes allocated since the heap was opened. */
  readonly allocatedBytes: number;
  /** The bytes of all blocks in use. This is what the limit bounds. */
  readonly footprintBytes: number;
  /** The collector's own memory: side tables for the blocks in use, and the marker's worklists. */
  readonly collectorBytes: number;
  readonly longestPauseMs: number;
  readonly totalPauseMs: number;
  /** CPU time of finished clones, which `process.cpuUsage()` leaves out. */
  readonly cloneCpuMs: number;
  /** The process id of the clone of the cycle in flight, if there is one. */
  readonly clonePid: number | null;
}
