// From experiments to gains. A gain is the share by which the time per visit falls, as in Coz.

import { groupBy } from '../../base/group-by.js';
import { criticalT, sum } from '../../bench/statistics/statistics.js';
import type { Count, Experiment } from './protocol.js';

type Sample = Count & Pick<Experiment, 'round'>;

export interface Gain {
  readonly value: number;
  /** Half the width of the 95% confidence interval. Null without two rounds of everything. */
  readonly margin: number | null;
}

const visitsIn = (samples: readonly Sample[]) => sum(samples.map(({ visits }) => visits));

/** Totals are pooled, so a long experiment weighs more. */
const periodOf = (samples: readonly Sample[]) =>
  sum(samples.map(({ timeNs }) => timeNs)) / visitsIn(samples);

/** Each sample's pull on the period, and so on a result that changes by `slope` with it. */
function pullsOf(samples: readonly Sample[], slope: number) {
  const [periodNs, weight] = [periodOf(samples), slope / visitsIn(samples)];
  return samples.map((each) => ({
    ...each,
    pull: weight * (each.timeNs - periodNs * each.visits),
  }));
}

/** Rounds of unequal length are worth fewer than their number. */
function effectiveRounds(samples: readonly Sample[]): number {
  const weights = groupBy(samples, ({ round }) => round).map(visitsIn);
  return sum(weights) ** 2 / sum(weights.map((weight) => weight ** 2));
}

/**
 * The mean gain of one or more groups of samples over the baseline. Errors are summed within each
 * round first, so that a slow spell of the machine, which hits a round's baseline too, cancels out.
 */
export function estimateGain(baseline: Sample[], groups: Sample[][]): Gain {
  const beforeNs = periodOf(baseline);
  const ratio = sum(groups.map(periodOf)) / groups.length / beforeNs;
  const rounds = Math.min(...[baseline, ...groups].map(effectiveRounds));
  if (rounds < 1.5) return { value: 1 - ratio, margin: null };
  const pulls = [
    ...pullsOf(baseline, -ratio / beforeNs),
    ...groups.flatMap((group) => pullsOf(group, 1 / groups.length / beforeNs)),
  ];
  const byRound = groupBy(pulls, ({ round }) => round);
  const squares = sum(byRound.map((round) => sum(round.map(({ pull }) => pull)) ** 2));
  const error = Math.sqrt((squares * rounds) / (rounds - 1));
  return { value: 1 - ratio, margin: criticalT(0.95, Math.round(rounds) - 1) * error };
}
