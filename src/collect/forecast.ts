// What earlier cycles say about the next mark. Pure functions.
import { MiB } from '../base/sizes.js';

export interface Forecast {
  readonly markMs: number;
  readonly liveBytes: number;
  /** The share of newly allocated bytes by which the live data grew. */
  readonly growth: number;
  /** The allocation rate before the last mark, and during it with the waits taken out. */
  readonly bytesPerMsBefore: number;
  readonly bytesPerMsDuring: number;
}

export interface CycleSample extends Omit<Forecast, 'growth'> {
  /** Between the start of the cycle before and the start of this one. */
  readonly allocatedBytes: number;
}

/** Assumes the worst: that everything survives, and that marking slows nothing. */
export const FIRST_FORECAST: Forecast = {
  markMs: 2,
  liveBytes: 0,
  growth: 1,
  bytesPerMsBefore: 0,
  bytesPerMsDuring: 0,
};

/** For live data that no mark has seen yet: about the marker's speed on a scattered heap. */
const UNSEEN_BYTES_PER_MS = 2 * MiB;
/** A mark takes about this many times as long beside a busy mutator as it does alone. */
const CONTENTION = 2;

/** Believes bad news at once, and good news by halves: a fall to a quarter counts as one to half. */
const wary = (before: number, now: number): number => Math.max(now, Math.sqrt(before * now));

export function learn(forecast: Forecast, sample: CycleSample): Forecast {
  const grownBytes = Math.max(0, sample.liveBytes - forecast.liveBytes);
  // A mutator that sat out the mark says nothing about how much a mark slows it.
  const satOut = sample.bytesPerMsDuring === 0;
  const believedDuring = forecast.bytesPerMsDuring || sample.bytesPerMsBefore;
  return {
    markMs: wary(forecast.markMs, sample.markMs * (satOut ? CONTENTION : 1)),
    liveBytes: sample.liveBytes,
    growth: Math.min(1, grownBytes / Math.max(1, sample.allocatedBytes)),
    bytesPerMsBefore: satOut ? forecast.bytesPerMsBefore : sample.bytesPerMsBefore,
    bytesPerMsDuring: satOut
      ? forecast.bytesPerMsDuring
      : wary(believedDuring, sample.bytesPerMsDuring),
  };
}

/**
 * The share of the present rate that will go on during a mark. Page faults bound the rate then, so
 * it is not scaled down with the rate outside one.
 */
export function expectedPace(forecast: Forecast, bytesPerMs: number): number {
  if (forecast.bytesPerMsBefore === 0) return 1;
  return Math.min(1, forecast.bytesPerMsDuring / Math.min(bytesPerMs, forecast.bytesPerMsBefore));
}

export function expectedMarkMs(forecast: Forecast, usedBytes: number): number {
  const unseenBytes = Math.max(0, usedBytes - forecast.liveBytes) * forecast.growth;
  return forecast.markMs + unseenBytes / UNSEEN_BYTES_PER_MS;
}
