import type { Trial } from '../results/result.js';

/** A run that ends this much behind its schedule has a queue, and not just a late last operation. */
const BEHIND_SHARE = 0.05;

/**
 * Says whether a trial was offered more than it can do. Its "latency" is then a backlog, which
 * grows with the length of the run. A server's client judges that for itself.
 */
export function fellBehind(trial: Trial): boolean {
  const { program, rate, underLoad, operations, elapsedMs, lateOperations } = trial;
  if (program) return false;
  if (rate === null) return underLoad !== null && underLoad.rate >= trial.opsPerSecond;
  if (operations === null || elapsedMs === null) return false;
  const scheduledMs = (1000 * operations) / rate;
  // One pause near the end also leaves a run behind.
  const excusedMs = Math.max(BEHIND_SHARE * scheduledMs, 2 * trial.longestPauseMs);
  return (lateOperations ?? 0) > operations / 2 && elapsedMs - scheduledMs > excusedMs;
}
