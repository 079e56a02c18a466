// From experiments to gains. A gain is the share by which the time per visit falls, as in Coz.
import { criticalT, sum } from '../../measure/statistics.js';

/** What one experiment saw at one point. */
export interface Sample {
  readonly timeNs: number;
  readonly visits: number;
}

export interface Gain {
  readonly value: number;
  /** Half the width of the 95% confidence interval. Null until every experiment has been repeated. */
  readonly margin: number | null;
}

interface Period {
  readonly ns: number;
  readonly variance: number;
  readonly degrees: number;
}

/** Totals are pooled, so a long experiment weighs more. The variance is a ratio estimator's. */
function periodOf(samples: readonly Sample[]): Period {
  const visits = sum(samples.map((sample) => sample.visits));
  const ns = sum(samples.map((sample) => sample.timeNs)) / visits;
  const squares = sum(samples.map((sample) => (sample.timeNs - ns * sample.visits) ** 2));
  const degrees = samples.length - 1;
  return { ns, variance: (squares * samples.length) / degrees / visits ** 2, degrees };
}

/** Welch's approximation, for a sum of independent errors. */
function marginOf(errors: readonly Omit<Period, 'ns'>[]): number | null {
  if (errors.some(({ degrees }) => degrees < 1)) return null;
  const total = sum(errors.map(({ variance }) => variance));
  if (total === 0) return 0;
  const degrees = total ** 2 / sum(errors.map(({ variance, degrees }) => variance ** 2 / degrees));
  return criticalT(0.95, Math.max(1, Math.round(degrees))) * Math.sqrt(total);
}

/** The mean gain of one or more groups of samples over the baseline. */
export function estimateGain(
  baseline: readonly Sample[],
  groups: readonly (readonly Sample[])[],
): Gain {
  const before = periodOf(baseline);
  const after = groups.map(periodOf);
  const ratio = sum(after.map(({ ns }) => ns)) / after.length / before.ns;
  const scaled = ({ variance, degrees }: Period, weight: number) => ({
    variance: variance * (weight / before.ns) ** 2,
    degrees,
  });
  const errors = [scaled(before, ratio), ...after.map((each) => scaled(each, 1 / after.length))];
  return { value: 1 - ratio, margin: marginOf(errors) };
}
