import { matchName } from '../base/names.js';
import { availableCollectors, COLLECTOR_NAMES, resolveCollector } from '../collect/collectors.js';
import type { ContestantName } from './result.js';

export interface Contestant {
  readonly collector: ContestantName;
  readonly label: string;
}

function resolveContestant(given: unknown): ContestantName {
  const known = new Set([...COLLECTOR_NAMES, 'snapshot', 'v8'] as const);
  const name = matchName('collector', given, [...known]);
  return name === 'v8' ? name : resolveCollector(name);
}

function defaultContestants(): ContestantName[] {
  const available = new Set<ContestantName>([...availableCollectors(), 'v8']);
  const wanted = ['stw', resolveContestant('snapshot'), 'fork', 'remap', 'barrier', 'v8'] as const;
  return [...new Set(wanted)].filter((name) => available.has(name));
}

/** A collector that is named twice runs against itself, which shows what noise alone can do. */
export function chooseContestants(named: readonly unknown[] | null): Contestant[] {
  const collectors = named?.map(resolveContestant) ?? defaultContestants();
  return collectors.map((collector, index) => {
    const earlier = collectors.slice(0, index).filter((other) => other === collector).length;
    return { collector, label: earlier === 0 ? collector : `${collector}#${earlier + 1}` };
  });
}
