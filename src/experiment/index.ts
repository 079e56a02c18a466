import type { BenchOptions } from './options.js';
import type { Results } from './result.js';

export { mergeResults } from './merge.js';
export type { BenchOptions, BenchProgress } from './options.js';
export type { Results, Trial, TrialFailure } from './result.js';
export { ResultFileError, readResults, writeResults } from './result-file.js';
export type { Variant } from './variant.js';

/** What `forkmark bench` does: runs every trial of a grid, each in a fresh process. */
export async function runBench(options: BenchOptions = {}): Promise<Results> {
  // Loaded on first use: it brings in every workload.
  return (await import('./bench.js')).runBench(options);
}
