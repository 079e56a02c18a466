import { groupBy } from '../../base/group-by.js';
import { formatSize } from '../../base/sizes.js';
import { listed, plural } from '../../formats/numbers.js';
import { cellKey, describeCell } from '../results/cell.js';
import type { Machine, Results } from '../results/result.js';
import type { CellSummary } from './summary.js';
import { trialWarnings } from './warnings.js';

export function describeMachineBriefly(machine: Machine): string {
  const { cpu, cores, memoryBytes, os, hugePages, node } = machine;
  return [
    cpu,
    typeof cores === 'number' && plural(cores, 'core'),
    typeof memoryBytes === 'number' && formatSize(memoryBytes),
    os,
    hugePages && `huge pages ${hugePages}`,
    node && `Node ${node}`,
  ]
    .filter(Boolean)
    .join(', ');
}

function shardProblems(shards: Results['shards']): string[] {
  return groupBy(shards, ({ count }) => String(count)).flatMap((group) => {
    if (group.length >= group[0].count) return [];
    const held = listed(group.map(({ index }) => String(index)));
    return `Warning: of ${group[0].count} shards, these results hold only ${held}.`;
  });
}

/** What a reader must know before trusting the figures. */
export function runWarnings(results: Results, summaries: readonly CellSummary[]): string[] {
  const { complete, shards, machine } = results;
  const warnings = [...results.warnings, ...trialWarnings(summaries, machine)];
  return [
    ...(complete ? [] : ['Warning: the run did not finish, so trials are missing.']),
    ...shardProblems(shards),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

/** Trials that failed alike share a line. */
export function failureLines({ failures }: Results): string[] {
  return groupBy(failures, (failure) => cellKey(failure) + failure.message).map((group) => {
    const labels = listed([...new Set(group.map(({ label }) => label))]);
    const which = `${plural(group.length, 'trial')} of ${labels}`;
    return `Failed: ${which} (${describeCell(group[0])}). ${group[0].message}`;
  });
}
