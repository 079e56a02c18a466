import { InvalidArgumentError } from '../base/errors.js';
import { checksumFailures } from './checksums.js';
import { FORMAT, type Machine, type Results } from './result.js';

/** Two machines of one model report slightly different memory. */
const MEMORY_TOLERANCE = 0.02;

function differ(name: string, values: readonly unknown[]): boolean {
  if (name !== 'memoryBytes') return new Set(values.map((v) => JSON.stringify(v))).size > 1;
  const sizes = values.map(Number);
  return Math.max(...sizes) > Math.min(...sizes) * (1 + MEMORY_TOLERANCE);
}

/** One warning that names each fact in which the machines differ, or none. */
export function machineWarnings(machines: readonly Machine[]): string[] {
  const differences = [...new Set(machines.flatMap(Object.keys))].flatMap((name) => {
    const values = machines.map((machine) => machine[name]).filter((value) => value != null);
    return differ(name, values) ? `${name} (${[...new Set(values)].join(' and ')})` : [];
  });
  if (differences.length === 0) return [];
  return [`The machines differ, so figures may not be comparable: ${differences.join(', ')}.`];
}

function shardWarnings(parts: readonly Results[]): string[] {
  const shards = parts.flatMap(({ shard }) => shard ?? []);
  return [...new Set(shards.map(({ count }) => count))].flatMap((count) => {
    const present = new Set(shards.filter((s) => s.count === count).map(({ index }) => index));
    if (present.size >= count) return [];
    return `Shards are missing: of ${count}, only ${[...present].join(', ')} came in.`;
  });
}

/** A file given twice must not count twice: that would make any difference look certain. */
const withoutRepeats = <Item>(items: readonly Item[]): Item[] => [
  ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
];

/** Joins shards or repeated runs. Trials of the same cell and contestant are pooled. */
export function mergeResults(all: readonly Results[]): Results {
  if (!Array.isArray(all) || all.length === 0) {
    throw new InvalidArgumentError('mergeResults takes an array of at least one result.');
  }
  const parts = withoutRepeats<Results>(all);
  const trials = parts.flatMap((part) => part.trials);
  return {
    format: FORMAT,
    machine: parts[0].machine,
    command: withoutRepeats(parts.flatMap(({ command }) => command ?? [])).join('\n') || null,
    startedAt: parts.flatMap(({ startedAt }) => startedAt ?? []).sort()[0] ?? null,
    shard: parts.length === 1 ? parts[0].shard : null,
    complete: parts.every(({ complete }) => complete),
    warnings: withoutRepeats([
      ...parts.flatMap(({ warnings }) => warnings),
      ...machineWarnings(parts.map(({ machine }) => machine)),
      ...shardWarnings(parts),
    ]),
    failures: withoutRepeats([...parts.flatMap((p) => p.failures), ...checksumFailures(trials)]),
    trials,
  };
}
