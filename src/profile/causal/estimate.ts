// From experiments to gains. A gain is the share by which the time per visit falls, as in Coz.
import { criticalT, sum } from '../../measure/statistics.js';
import { groupBy } from '../../report/summary.js';

/** What one experiment saw at one point. */
export interface Sample {
  readonly round: string;
  readonly timeNs: number;
  readonly visits: number;
}

export interface Gain {
  readonly value: number;
  /** Half the width of the 95% confidence interval. Null without two rounds of everything. */
  readonly margin: number | null;
}

/** Totals are pooled, so a long experiment weighs more. */
function pool(samples: readonly Sample[]) {
  const visits = sum(samples.map((sample) => sample.visits));
  const periodNs = sum(samples.map((sample) => sample.timeNs)) / visits;
  /** Each sample's pull on the period, and so on a result that changes by `slope` with it. */
  const pulls = (slope: number) =>
    samples.map((sample) => ({
      round: sample.round,
      pull: (slope * (sample.timeNs - periodNs * sample.visits)) / visits,
    }));
  return { periodNs, pulls };
}

const byRound = <Item extends { round: string }>(items: readonly Item[]) =>
  groupBy(items, ({ round }) => round);

/** Rounds of unequal length are worth fewer than their number. */
function effectiveRounds(samples: readonly Sample[]): number {
  const weights = byRound(samples).map((round) => sum(round.map(({ visits }) => visits)));
  return sum(weights) ** 2 / sum(weights.map((weight) => weight ** 2));
}

/**
 * The mean gain of one or more groups of samples over the baseline. Errors are summed within each
 * round first, so that a slow spell of the machine, which hits a round's baseline too, cancels out.
 */
export function estimateGain(
  baseline: readonly Sample[],
  groups: readonly (readonly Sample[])[],
): Gain {
  const before = pool(baseline);
  const after = groups.map(pool);
  const ratio = sum(after.map(({ periodNs }) => periodNs)) / after.length / before.periodNs;
  const rounds = Math.min(...[baseline, ...groups].map(effectiveRounds));
  if (rounds < 1.5) return { value: 1 - ratio, margin: null };
  const pulls = [
    ...before.pulls(-ratio / before.periodNs),
    ...after.flatMap((group) => group.pulls(1 / after.length / before.periodNs)),
  ];
  const squares = sum(byRound(pulls).map((round) => sum(round.map(({ pull }) => pull)) ** 2));
  const error = Math.sqrt((squares * rounds) / (rounds - 1));
  return { value: 1 - ratio, margin: criticalT(0.95, Math.round(rounds) - 1) * error };
}
