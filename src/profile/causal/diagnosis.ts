// Why a profile is empty, and what might make it wrong.
import { availableParallelism } from 'node:os';
import { describe } from '../../base/describe.js';
import { nearestName } from '../../base/names.js';
import { listed, plural } from '../../report/numbers.js';
import type { Ending } from '../launch/launch.js';
import type { Findings } from './findings.js';
import { LEAST_VISITS, nameOf } from './protocol.js';
import type { Ranking } from './ranking.js';

export interface Outcome {
  readonly findings: Findings;
  readonly rankings: readonly Ranking[];
  readonly only: readonly string[];
  readonly runs: number;
  /** How the run ended after which no more were made. */
  readonly stoppedBy: Ending | null;
}

/** A thread that mostly sleeps still counts for a little. */
const SPARE_THREADS = 0.4;

const candidateNames = ({ candidates }: Findings): string[] => [...candidates].map(nameOf);
const quoted = (names: readonly string[]): string => listed(names.slice(0, 8).map(describe));

function describeEnding({ status, signal }: Ending): string {
  if (signal !== null) return `was ended by ${signal}`;
  return status === 0 ? 'was interrupted' : `failed with status ${status}`;
}

export function emptyReason({ findings, only, stoppedBy }: Outcome): string {
  const names = candidateNames(findings);
  const hasPoints = findings.points.size > 0;
  if (!findings.sawNode) {
    return 'no Node thread reported. The command must run Node, keep NODE_OPTIONS and not be killed outright.';
  }
  if (stoppedBy !== null && !(hasPoints && names.length > 0)) {
    const lack = hasPoints ? 'names no region()' : 'has no progress() or begin() and end() points';
    return `the program ${lack}, so it has to be run many times, but it ${describeEnding(stoppedBy)}.`;
  }
  if (names.length === 0) {
    return (
      'nothing could be sped up. The program ran no region() and no collection, and spent its time ' +
      'in no synchronous function of its own that can be timed. Put the work in a region().'
    );
  }
  if (only.length > 0 && !names.some((name) => only.includes(name))) {
    return `--only names no candidate that ran. Those that did: ${quoted(names)}.`;
  }
  const ending = stoppedBy === null ? 'ended' : describeEnding(stoppedBy);
  return (
    `the program ${ending} after ${plural(findings.experiments.length, 'experiment')}, too few for ` +
    `a comparison. Each takes more than ${LEAST_VISITS} visits to a point (${quoted([...findings.points])}) ` +
    'and, in a collecting heap, two cycles. Run it for longer, or visit a point more often.'
  );
}

function crowdingWarning({ busyThreads }: Findings, cores: number): string[] {
  if (busyThreads <= cores + SPARE_THREADS) return [];
  return [
    `Too many busy threads: about ${busyThreads.toFixed(1)} on ${plural(cores, 'core')}. Pausing ` +
      'one then speeds up the others, and predictions can be 10 points off. Use fewer threads.',
  ];
}

function unknownNames({ findings, only }: Outcome): string[] {
  const names = candidateNames(findings);
  return only
    .filter((name) => !names.includes(name))
    .map((name) => {
      const nearest = nearestName(name, names);
      const hint = nearest === undefined ? '' : ` Did you mean ${describe(nearest)}?`;
      return `No candidate called ${describe(name)} ran.${hint}`;
    });
}

function thinData({ findings, rankings, only }: Outcome): string[] {
  const curves = rankings.flatMap((ranking) => ranking.curves);
  const untried = [...findings.candidates]
    .filter((key) => !curves.some(({ candidate }) => candidate === key))
    .map(nameOf)
    .filter((name) => only.length === 0 || only.includes(name));
  const unrepeated = curves.filter(({ meanGain }) => meanGain.margin === null);
  const thin = [...new Set([...untried, ...unrepeated.map(({ label }) => label)])];
  if (curves.length === 0 || thin.length === 0) return [];
  return [`Too few experiments for ${quoted(thin)}. Run for longer, or use --repeat or --only.`];
}

export function warningsOf(outcome: Outcome, cores = availableParallelism()): string[] {
  const { findings, stoppedBy, runs } = outcome;
  const cutShort = stoppedBy !== null && runs > 1;
  return [
    ...crowdingWarning(findings, cores),
    ...findings.warnings,
    ...unknownNames(outcome),
    ...thinData(outcome),
    ...(cutShort ? [`Run ${runs} ${describeEnding(stoppedBy)}, so no more were made.`] : []),
  ];
}
