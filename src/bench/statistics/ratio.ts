// How two sets of trials compare. A difference needs evidence, and so does a tie.
import { criticalT, logMoments, TINY } from './statistics.js';

export interface Margins {
  /** An interval that lies within this factor of 1 is a tie. */
  readonly leastRatio: number;
  /** Spreads apart by this factor differ, however few or wild the trials. */
  readonly decisiveRatio: number;
}

export interface Comparison {
  /** The ratio is that of the geometric means. */
  readonly ratio: number;
  /** The interval is null if each side has one trial. */
  readonly interval: readonly [low: number, high: number] | null;
  readonly side: 'above' | 'below' | 'tie' | 'inconclusive';
  /** Where the interval cannot tell but the spreads lie far apart: the ratio of their near ends. */
  readonly gap: number | null;
}

type Samples = readonly number[];

/** The log of the ratio, and each side's variance. A single trial borrows the other side's. */
function contrast(own: Samples, other: Samples) {
  const [a, b] = [logMoments(own), logMoments(other)];
  const [first, second] = [a.squares / (own.length - 1), b.squares / (other.length - 1)];
  const variances = [own.length > 1 ? first : second, other.length > 1 ? second : first];
  return { logRatio: a.mean - b.mean, variances };
}

/** The interval is Welch's, since one collector's pauses can be steady and another's wild. */
function halfWidth(variances: Samples, counts: Samples, confidence: number, spare = 0): number {
  const [a, b] = variances.map((variance, i) => variance / counts[i]);
  if (a + b === 0) return 0;
  const degrees = counts.includes(1)
    ? Math.max(...counts) - 1
    : (a + b) ** 2 / (a ** 2 / (counts[0] - 1) + b ** 2 / (counts[1] - 1));
  // Between whole degrees, the logarithm of t is close to linear in their reciprocal.
  const whole = Math.max(1, Math.floor(degrees));
  const [below, above] = [criticalT(confidence, whole), criticalT(confidence, whole + 1)];
  const t = below * (above / below) ** ((1 - whole / degrees) * (whole + 1));
  return (t + spare) * Math.sqrt(a + b);
}

function sideOf(interval: Comparison['interval'], leastRatio: number): Comparison['side'] {
  const [low, high] = interval ?? [0, Infinity];
  if (low > 1 / leastRatio && high < leastRatio) return 'tie';
  if (low > 1) return 'above';
  return high < 1 ? 'below' : 'inconclusive';
}

const gapBetween = (high: Samples, low: Samples) => Math.min(...high) / Math.max(...low, TINY);

export function compare(
  own: Samples,
  other: Samples,
  margins: Margins,
  confidence = 0.95,
): Comparison {
  const { logRatio, variances } = contrast(own, other);
  const counts = [own.length, other.length];
  const ratio = Math.exp(logRatio);
  const factor = Math.max(...counts) > 1 && Math.exp(halfWidth(variances, counts, confidence));
  const interval = factor ? ([ratio / factor, ratio * factor] as const) : null;
  const side = sideOf(interval, margins.leastRatio);
  const gap = ratio > 1 ? gapBetween(own, other) : gapBetween(other, own);
  if (side !== 'inconclusive' || gap < margins.decisiveRatio) {
    return { ratio, interval, side, gap: null };
  }
  return ratio > 1
    ? { ratio, interval, side: 'above', gap }
    : { ratio, interval, side: 'below', gap: 1 / gap };
}

const TRIAL_COUNTS = [3, 5, 8, 12, 20, 30, 50];
/** With this many standard errors to spare, four runs in five settle a ratio, and not just half. */
const SPARE_ERRORS = 0.84;

/** How many trials each would give a difference or a tie, if they are like these. Null if over 50. */
export function trialsToSettle(own: Samples, other: Samples, margins: Margins): number | null {
  const done = Math.min(own.length, other.length);
  if (own.length + other.length === 2) return TRIAL_COUNTS[0];
  const { logRatio, variances } = contrast(own, other);
  const room = Math.max(Math.abs(logRatio), Math.log(margins.leastRatio) - Math.abs(logRatio));
  const settles = (n: number) => halfWidth(variances, [n, n], 0.95, SPARE_ERRORS) < room;
  return TRIAL_COUNTS.find((n) => n > done && settles(n)) ?? null;
}
