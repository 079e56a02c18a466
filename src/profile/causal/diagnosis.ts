// Why a profile is empty, and what might make it wrong.
import { availableParallelism } from 'node:os';
import { describe } from '../../base/describe.js';
import { nearestName } from '../../base/names.js';
import { listed, plural } from '../../report/numbers.js';
import type { Ending } from '../launch/launch.js';
import { LEAST_VISITS, nameOf } from './protocol.js';
import type { Ranking } from './ranking.js';
import type { Runner } from './runner.js';

/** A thread that mostly sleeps still counts for a little. */
const SPARE_THREADS = 0.4;

const quoted = (names: Iterable<string>): string => listed([...names].slice(0, 8).map(describe));

function describeEnding({ status, signal }: Ending): string {
  if (signal !== null) return `was ended by ${signal}`;
  return status === 0 ? 'was interrupted' : `failed with status ${status}`;
}

function emptyReason(
  { sawNode, points, experiments, options, stoppedBy }: Runner,
  names: string[],
) {
  const ending = stoppedBy === null ? 'ended' : describeEnding(stoppedBy);
  if (!sawNode) {
    return 'no Node thread reported. The command must run Node, keep NODE_OPTIONS and not be killed outright.';
  }
  if (stoppedBy !== null && !(points.size > 0 && names.length > 0)) {
    const lack =
      points.size > 0 ? 'names no region()' : 'has no progress() or begin() and end() points';
    return `the program ${lack}, so it has to be run many times, but it ${ending}.`;
  }
  if (names.length === 0) {
    return (
      'nothing could be sped up. The program ran no region() and no collection, and spent its time ' +
      'in no synchronous function of its own that can be timed. Put the work in a region().'
    );
  }
  if (options.only.length > 0 && !names.some((name) => options.only.includes(name))) {
    return `--only names no candidate that ran. Those that did: ${quoted(names)}.`;
  }
  return (
    `the program ${ending} after ${plural(experiments.length, 'experiment')}, too few for ` +
    `a comparison. Each takes more than ${LEAST_VISITS} visits to a point (${quoted(points)}) ` +
    'and, in a collecting heap, two cycles. Run it for longer, or visit a point more often.'
  );
}

export function problemsOf(runner: Runner, rankings: readonly Ranking[]): string[] {
  const { busyThreads, candidates, stoppedBy, runs, options } = runner;
  const [names, cores] = [[...candidates].map(nameOf), availableParallelism()];
  const curves = rankings.flatMap((ranking) => ranking.curves);
  const untried = [...candidates]
    .filter((key) => !curves.some(({ candidate }) => candidate === key))
    .map(nameOf)
    .filter((name) => options.only.length === 0 || options.only.includes(name));
  const unrepeated = curves.filter(({ meanGain }) => meanGain.margin === null);
  const thin = new Set([...untried, ...unrepeated.map(({ label }) => label)]);
  const unknown = (name: string) => {
    const nearest = nearestName(name, names);
    return `No candidate called ${describe(name)} ran.${nearest ? ` Did you mean ${describe(nearest)}?` : ''}`;
  };
  const warnings = [
    busyThreads > cores + SPARE_THREADS &&
      `Too many busy threads: about ${busyThreads.toFixed(1)} on ${plural(cores, 'core')}. Pausing ` +
        'one then speeds up the others, and predictions can be 10 points off. Use fewer threads.',
    ...runner.warnings,
    ...options.only.filter((name) => !names.includes(name)).map(unknown),
    curves.length > 0 &&
      thin.size > 0 &&
      `Too few experiments for ${quoted(thin)}. Run for longer, or use --repeat or --only.`,
    stoppedBy && runs > 1 && `Run ${runs} ${describeEnding(stoppedBy)}, so no more were made.`,
  ];
  return [
    ...(rankings.length > 0 ? [] : [`The profile is empty: ${emptyReason(runner, names)}`]),
    ...warnings.filter(Boolean).map((warning) => `Warning: ${warning}`),
  ];
}
