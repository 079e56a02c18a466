import type { Results } from './results/result.js';
import type { BenchOptions } from './runner/options.js';

export { mergeResults } from './results/merge.js';
export type { Results, Trial, TrialFailure } from './results/result.js';
export { ResultFileError, readResults, writeResults } from './results/result-file.js';
export type { BenchOptions, BenchProgress } from './runner/options.js';
export type { Variant } from './trial/variant.js';

/** What `forkmark bench` does: runs every trial of a grid, each in a fresh process. */
export async function runBench(options: BenchOptions = {}): Promise<Results> {
  // Loaded on first use: it brings in every workload.
  return (await import('./runner/bench.js')).runBench(options);
}
