// Results with chosen figures, for tests of what is said about them.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { completeResults } from '../../dist/bench/results/result-schema.js';

export const MiB = 2 ** 20;

export const distinct = (items, key) => [...new Set(items.map((item) => item[key]))];

/** Holds only what format 1 requires, and `changes`. */
export function trial(collector, changes = {}) {
  const { p999Ms = 0.1, maxMs = 20, ...others } = changes;
  return {
    workload: 'tree',
    collector,
    liveBytes: 64 * MiB,
    opsPerSecond: 100_000,
    checksum: 7,
    cycles: [],
    longestPauseMs: 10,
    peakMemoryBytes: 200 * MiB,
    latency: { p50Ms: 0.001, p99Ms: 0.01, p999Ms, maxMs },
    ...others,
  };
}

/** One trial for each value of `name`. */
export const trialsWith = (collector, name, values, changes = {}) =>
  values.map((value, i) => trial(collector, { round: i + 1, [name]: value, ...changes }));

export const resultsOf = (trials, changes = {}) =>
  completeResults({ format: 1, machine: { cpu: 'A', cores: 2 }, trials, ...changes });

/** Call inside `describe`. Returns a function from a name to its path in a fresh folder. */
export function scratchFolder() {
  let folder;
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'forkmark-'));
  });
  afterEach(() => rmSync(folder, { recursive: true }));
  return (name = '') => join(folder, name);
}
