// Pure functions that predict the next mark from earlier cycles.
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
  /** The bytes allocated between the starts of the previous cycle and this one. */
  readonly allocatedBytes: number;
}

/** The first forecast assumes the worst: everything survives, and marking slows nothing. */
export const FIRST_FORECAST: Forecast = {
  markMs: 2,
  liveBytes: 0,
  growth: 1,
  bytesPerMsBefore: 0,
  bytesPerMsDuring: 0,
};

/** The speed assumed for data that no mark has seen: the marker's on a scattered heap. */
const UNSEEN_BYTES_PER_MS = 2 * MiB;
/** A mark takes about this many times as long beside a busy mutator as it does alone. */
const CONTENTION = 2;

/** Follows a rise at once, and a fall slowly: a fall to a quarter counts as a fall to half. */
const smooth = (before: number, now: number): number => Math.max(now, Math.sqrt(before * now));

export function learn(forecast: Forecast, sample: CycleSample): Forecast {
  const grownBytes = Math.max(0, sample.liveBytes - forecast.liveBytes);
  // A mutator that allocated nothing during the mark says nothing about how much a mark slows it.
  const wasIdle = sample.bytesPerMsDuring === 0;
  const believedDuring = forecast.bytesPerMsDuring || sample.bytesPerMsBefore;
  return {
    markMs: smooth(forecast.markMs, sample.markMs * (wasIdle ? CONTENTION : 1)),
    liveBytes: sample.liveBytes,
    growth: Math.min(1, grownBytes / Math.max(1, sample.allocatedBytes)),
    bytesPerMsBefore: wasIdle ? forecast.bytesPerMsBefore : sample.bytesPerMsBefore,
    bytesPerMsDuring: wasIdle
      ? forecast.bytesPerMsDuring
      : smooth(believedDuring, sample.bytesPerMsDuring),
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
