// Deals the values of `--param` to the workloads and the collectors that declare them.
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import { type Parameter, readParameters } from '../../base/parameters.js';
import type { Cell } from '../results/result.js';
import type { Contestant, WorkloadFacts } from '../trial/protocol.js';
import type { Settings } from './options.js';

type Declared = Readonly<Record<string, Parameter>>;
type Values = Cell['parameters'];
export type GivenParameters = ReadonlyMap<string, readonly number[]>;

const namesIn = (all: readonly Declared[]) => [...new Set(all.flatMap(Object.keys))];

/** The values that the user gave, under the names that their owners spell. */
export function matchParameters(
  settings: Settings,
  workloads: readonly WorkloadFacts[],
  contestants: readonly Contestant[],
): GivenParameters {
  const ofWorkloads = namesIn(workloads.map(({ parameters }) => parameters));
  const ofCollectors = namesIn(contestants.map(({ declared }) => declared));
  const known = [...new Set([...ofWorkloads, ...ofCollectors])];
  return new Map(
    settings.parameters.map(([given, values]) => {
      if (known.length === 0) {
        const names = workloads.map((facts) => facts.name).join(' or ');
        throw new InvalidArgumentError(
          `There is no parameter ${describe(given)}: ${names} has none, nor has any of the collectors.`,
        );
      }
      const name = matchName('parameter', given, known);
      if (!ofWorkloads.includes(name) || !ofCollectors.includes(name)) return [name, values];
      throw new InvalidArgumentError(
        `A workload and a collector both have the parameter ${describe(name)}, so it would vary two things at once. Rename one.`,
      );
    }),
  );
}

function valuesFor(owner: string, declared: Declared, given: Values): Values {
  const own = Object.entries(given).filter(([name]) => Object.hasOwn(declared, name));
  return readParameters(owner, declared, Object.fromEntries(own));
}

/**
 * Gives each cell's parameters, and its contestants with their own. A collector's defaults are no
 * part of a cell, or entering that collector would set the others apart from their earlier trials.
 */
export function combineParameters(
  workload: WorkloadFacts,
  contestants: readonly Contestant[],
  given: GivenParameters,
): { parameters: Values; contestants: Contestant[] }[] {
  const known = namesIn([workload.parameters, ...contestants.map(({ declared }) => declared)]);
  let all: Values[] = [{}];
  for (const name of known) {
    const values = given.get(name);
    if (values)
      all = all.flatMap((others) => values.map((value) => ({ ...others, [name]: value })));
  }
  return all.map((set) => ({
    parameters: { ...valuesFor(`workload ${workload.name}`, workload.parameters, set), ...set },
    contestants: contestants.map((each) => ({
      ...each,
      collectorParameters: valuesFor(`collector ${each.label}`, each.declared, set),
    })),
  }));
}

export function unitsOf(all: readonly Declared[]): Record<string, string> {
  return Object.fromEntries(
    all
      .flatMap((declared) => Object.entries(declared))
      .flatMap(([name, { unit }]) => (unit ? [[name, `${unit}`]] : [])),
  );
}
