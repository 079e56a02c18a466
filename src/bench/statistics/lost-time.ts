// What cycles take from the mutator, in pauses, faults and cache misses alike.
import { sum } from './statistics.js';
import type { Span, TimelineRecorder } from './timeline.js';

export interface Loss {
  readonly undisturbedOpsPerSecond: number;
  readonly lostMsPerCycle: number;
}

/** With less quiet time than this, or this share of the run, a rate would be a guess. */
const LEAST_QUIET_MS = 2;
const LEAST_QUIET_SHARE = 0.05;

/**
 * Holds a run against its own quiet stretches: the later half of each gap before a cycle. The
 * earlier half may still pay for the cycle before, in write-protected pages and split huge pages.
 * Null without a cycle, and where the cycles leave too little quiet.
 */
export function measureLoss(
  timeline: TimelineRecorder,
  allCycles: readonly Span[],
  toMs: number,
): Loss | null {
  // If the timeline has dropped its start, count from the first cycle that ends in what is kept.
  const { keptFromMs } = timeline;
  const fromMs = keptFromMs && (allCycles.find(([, endMs]) => endMs >= keptFromMs)?.[1] ?? toMs);
  const cycles = allCycles.filter(([, endMs]) => endMs > fromMs);
  const done = ([startMs, endMs]: Span) =>
    timeline.operationsAt(endMs) - timeline.operationsAt(startMs);
  const quiet = [...cycles.map(([startMs]) => startMs), toMs]
    .map((endMs, index): Span => [((cycles[index - 1]?.[1] ?? fromMs) + endMs) / 2, endMs])
    .filter(([startMs, endMs]) => startMs < endMs);
  const quietMs = sum(quiet.map(([startMs, endMs]) => endMs - startMs));
  const opsPerMs = sum(quiet.map(done)) / quietMs;
  // A run starts slowly while V8 compiles its loop, which is no cycle's doing.
  const countedFromMs = (fromMs + (cycles[0]?.[0] ?? toMs)) / 2;
  const elapsedMs = toMs - countedFromMs;
  const enough = quietMs >= Math.max(LEAST_QUIET_MS, LEAST_QUIET_SHARE * elapsedMs);
  if (cycles.length === 0 || !enough || opsPerMs === 0) return null;
  return {
    undisturbedOpsPerSecond: 1000 * opsPerMs,
    lostMsPerCycle: Math.max(0, elapsedMs - done([countedFromMs, toMs]) / opsPerMs) / cycles.length,
  };
}
