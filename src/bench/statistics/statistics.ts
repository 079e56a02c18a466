// Trials are few and their noise is a factor, not an amount, so inference works on logarithms.

export interface Estimate {
  readonly median: number;
  /** The 95% confidence interval of the geometric mean; null from a single trial. */
  readonly interval: readonly [low: number, high: number] | null;
  readonly samples: readonly number[];
}

export const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);
export const largest = (values: readonly number[]): number =>
  values.reduce((a, b) => Math.max(a, b), 0);

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The chance that Student's t, with whole degrees of freedom, lies within ±√degrees·tan(angle). */
function tWithin(angle: number, degrees: number): number {
  const odd = degrees % 2;
  let series = 0;
  let term = Math.sin(angle) * Math.cos(angle) ** odd;
  for (let power = odd; power <= degrees - 2; power += 2) {
    series += term;
    term *= (Math.cos(angle) ** 2 * (power + 1)) / (power + 2);
  }
  return odd ? ((angle + series) * 2) / Math.PI : series;
}

/** The two-sided critical value of Student's t. */
export function criticalT(confidence: number, degrees: number): number {
  let [low, high] = [0, Math.PI / 2];
  while (high - low > 1e-12) {
    const middle = (low + high) / 2;
    if (tWithin(middle, degrees) < confidence) low = middle;
    else high = middle;
  }
  return Math.sqrt(degrees) * Math.tan(low);
}

/** Zero has no logarithm; nothing is measured more finely than this. */
export const TINY = 1e-6;

export function logMoments(values: readonly number[]): { mean: number; squares: number } {
  const logs = values.map((value) => Math.log(Math.max(value, TINY)));
  const mean = sum(logs) / logs.length;
  return { mean, squares: sum(logs.map((log) => (log - mean) ** 2)) };
}

export function estimate(samples: readonly number[]): Estimate {
  const count = samples.length;
  if (count < 2) return { median: samples[0], interval: null, samples };
  const { mean, squares } = logMoments(samples);
  const margin = criticalT(0.95, count - 1) * Math.sqrt(squares / (count - 1) / count);
  const interval = [Math.exp(mean - margin), Math.exp(mean + margin)] as const;
  return { median: median(samples), interval, samples };
}
