// When to start a concurrent mark, and how much to slow allocation if it runs late. Pure functions.
//
// A late start means fewer cycles, and every cycle brings a storm of page faults. So a mark starts
// when the room that is left will just cover what the mutator is expected to allocate during it.
import { MiB } from '../base/sizes.js';

/** What earlier cycles taught. */
export interface PacerModel {
  readonly markMs: number;
  readonly liveBytes: number;
  /** The share of newly allocated bytes by which the live data grew. */
  readonly growth: number;
  /** The allocation rate before the last mark, and during it with the waits taken out. */
  readonly bytesPerMsBefore: number;
  readonly bytesPerMsDuring: number;
}

export interface CycleSample extends Omit<PacerModel, 'growth'> {
  /** Between the capture before and this one. */
  readonly allocatedBytes: number;
}

/** Assumes the worst: that everything survives, and that marking slows nothing. */
export const FIRST_MODEL: PacerModel = {
  markMs: 2,
  liveBytes: 0,
  growth: 1,
  bytesPerMsBefore: 0,
  bytesPerMsDuring: 0,
};

/** For live data that no mark has seen yet: about the marker's speed on a scattered heap. */
const UNSEEN_BYTES_PER_MS = 2 * MiB;
/** Marks and rates vary from cycle to cycle by more than a quarter, and a late start means waits. */
const MARGIN = 1.5;

/** A mark takes about this many times as long beside a busy mutator as it does alone. */
const CONTENTION = 2;

/** Believes bad news at once, and good news by halves: a fall to a quarter counts as one to half. */
const wary = (before: number, now: number): number => Math.max(now, Math.sqrt(before * now));

export function learn(model: PacerModel, sample: CycleSample): PacerModel {
  const grownBytes = Math.max(0, sample.liveBytes - model.liveBytes);
  // A mutator that sat out the mark says nothing about how much a mark slows it.
  const satOut = sample.bytesPerMsDuring === 0;
  const believedDuring = model.bytesPerMsDuring || sample.bytesPerMsBefore;
  return {
    markMs: wary(model.markMs, sample.markMs * (satOut ? CONTENTION : 1)),
    liveBytes: sample.liveBytes,
    growth: Math.min(1, grownBytes / Math.max(1, sample.allocatedBytes)),
    bytesPerMsBefore: satOut ? model.bytesPerMsBefore : sample.bytesPerMsBefore,
    bytesPerMsDuring: satOut
      ? model.bytesPerMsDuring
      : wary(believedDuring, sample.bytesPerMsDuring),
  };
}

/** Page faults bound the rate during a mark, so it is not scaled down with the rate outside one. */
function expectedBytesPerMs(model: PacerModel, bytesPerMs: number): number {
  if (model.bytesPerMsBefore === 0) return bytesPerMs;
  const rise = Math.max(1, bytesPerMs / model.bytesPerMsBefore);
  return Math.min(bytesPerMs, model.bytesPerMsDuring * rise);
}

export function expectedMarkMs(model: PacerModel, usedBytes: number): number {
  const unseenBytes = Math.max(0, usedBytes - model.liveBytes) * model.growth;
  return model.markMs + unseenBytes / UNSEEN_BYTES_PER_MS;
}

/**
 * A mark should start once there is less room than this. It is at most half of the headroom:
 * cycles that run back to back would free ever less, so past that point allocation is slowed.
 */
export function runwayBytes(
  model: PacerModel,
  usedBytes: number,
  limitBytes: number,
  bytesPerMs: number,
): number {
  const needed = MARGIN * expectedMarkMs(model, usedBytes) * expectedBytesPerMs(model, bytesPerMs);
  return Math.min(needed, (limitBytes - model.liveBytes) / 2);
}

/** How long to wait for each byte allocated, so that `roomBytes` lasts until the mark ends. */
export function delayMsPerByte(
  expectedMs: number,
  elapsedMs: number,
  roomBytes: number,
  bytesPerMs: number,
): number {
  // A mark that is overdue may have a good part still to go.
  const remainingMs = Math.max(expectedMs - elapsedMs, elapsedMs / 4);
  return Math.max(0, remainingMs / Math.max(roomBytes, 1) - 1 / bytesPerMs);
}

/**
 * How much of the heap should be swept once this much has been allocated since the mark. The sweep
 * then ends within a quarter of the headroom, well before the longest runway begins.
 */
export function sweepDueBytes(model: PacerModel, limitBytes: number, bytes: number): number {
  return (4 * bytes * limitBytes) / Math.max(limitBytes - model.liveBytes, 1);
}
