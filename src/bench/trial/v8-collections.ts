import { PerformanceObserver } from 'node:perf_hooks';
import { setImmediate } from 'node:timers/promises';
import type { Stalls } from '../results/result.js';
import { largest, sum } from '../statistics/statistics.js';
import type { Span } from '../statistics/timeline.js';

export const stallsOf = (timesMs: readonly number[]): Stalls => ({
  count: timesMs.length,
  totalMs: sum(timesMs),
  longestMs: largest(timesMs),
});

/** Starts to log V8's pauses. The function returned stops, and sums up those within a span. */
export function watchV8Collections(): (span: Span) => Promise<Stalls> {
  const entries: { startTime: number; duration: number }[] = [];
  const observer = new PerformanceObserver((list) => {
    for (const entry of list.getEntries()) entries.push(entry);
  });
  observer.observe({ type: 'gc' });
  return async ([fromMs, toMs]) => {
    // Node queues its reports until the event loop turns.
    await setImmediate();
    const pausesMs = [...entries, ...observer.takeRecords()]
      .filter(({ startTime }) => startTime >= fromMs && startTime <= toMs)
      .map(({ duration }) => duration);
    observer.disconnect();
    return stallsOf(pausesMs);
  };
}
