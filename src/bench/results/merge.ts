import { InvalidArgumentError } from '../../base/errors.js';
import { checksumFailures } from './checksums.js';
import { FORMAT, type Machine, type Results, type Trial } from './result.js';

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

/** A variant's module can be edited between two runs, and keep its name. */
function variantWarnings(trials: readonly Trial[]): string[] {
  const firstByLabel = new Map<string, string>();
  return trials.flatMap(({ label, collector, layout, policy, variant, ...trial }) => {
    if (!variant) return [];
    // A parameter that `--param` set belongs to the cell, and keeps trials apart by itself.
    const defaults = Object.entries(trial.collectorParameters ?? {}).filter(
      ([name]) => !Object.hasOwn(trial.parameters, name),
    );
    const key = JSON.stringify([label, Object.keys(trial.parameters).sort()]);
    const makeUp = JSON.stringify([collector, layout, policy, variant.markThreads, defaults]);
    if (!firstByLabel.has(key)) firstByLabel.set(key, makeUp);
    if (firstByLabel.get(key) === makeUp) return [];
    return `The variant ${label} is not the same in all files, but its trials are pooled.`;
  });
}

/** A trial that comes in two files must count once, or any difference would look certain. */
const withoutRepeats = <Item>(items: readonly Item[]): Item[] => [
  ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
];

/** Joins shards or repeated runs. Trials of the same cell and contestant are pooled. */
export function mergeResults(parts: readonly Results[]): Results {
  if (!(parts?.length > 0)) {
    throw new InvalidArgumentError('mergeResults takes an array of at least one result.');
  }
  const trials = withoutRepeats(parts.flatMap((part) => part.trials));
  return {
    format: FORMAT,
    machine: parts[0].machine,
    command:
      withoutRepeats(parts.flatMap(({ command }) => command?.split('\n') ?? [])).join('\n') || null,
    startedAt: parts.flatMap(({ startedAt }) => startedAt ?? []).sort()[0] ?? null,
    shards: withoutRepeats(parts.flatMap(({ shards }) => shards)),
    complete: parts.every(({ complete }) => complete),
    parameterUnits: Object.fromEntries(parts.flatMap((p) => Object.entries(p.parameterUnits))),
    warnings: withoutRepeats([
      ...parts.flatMap(({ warnings }) => warnings),
      ...machineWarnings(parts.map(({ machine }) => machine)),
      ...variantWarnings(trials),
    ]),
    failures: withoutRepeats([...parts.flatMap((p) => p.failures), ...checksumFailures(trials)]),
    trials,
  };
}
