import { performance } from 'node:perf_hooks';

/** What to add to this thread's `performance.now()` to get the clock of `process.hrtime`. */
export function monotonicOffsetMs(): number {
  // A reading can only come out low, by the time that passes between the two calls.
  const read = () => Number(process.hrtime.bigint()) / 1e6 - performance.now();
  return Math.max(read(), read(), read());
}
