import { WIDE_ZERO } from '../base/numbers.js';
import type { Pool } from '../heap/pool.js';
import type { Budget } from './budget.js';
import type { CycleRun } from './cycle-run.js';
import {
  delayMsPerByte,
  expectedMarkMs,
  FIRST_MODEL,
  learn,
  runwayBytes,
  sweepDueBytes,
} from './pacer.js';

/** A shorter sleep would overshoot by more than it lasts, so waits are saved up. */
const SHORTEST_DELAY_MS = 0.1;
/** A longer wait is spread over the next allocations and safepoints. */
const LONGEST_DELAY_MS = 0.25;
/** Of the reserve. Enough for a lazy sweep to get going, which is all that stop-the-world needs. */
const LEAST_RUNWAY_SHARE = 1 / 8;

/** Feeds one heap's measurements to the pacer's functions. */
export class Pacing {
  private model = FIRST_MODEL;
  private expectedMs = WIDE_ZERO;
  private allocatedBytes = WIDE_ZERO;
  private bytesPerMsBefore = WIDE_ZERO;
  private bytesPerMsDuring = WIDE_ZERO;
  private owedMs = WIDE_ZERO;
  private chargedBytes = WIDE_ZERO;

  constructor(
    private readonly budget: Budget,
    private readonly limitBytes: number,
    private readonly concurrent: boolean,
  ) {}

  /** How much of its runway a cycle would miss if it began once the pool has taken `bytes`. */
  lateness(pool: Pool, bytes: number): number {
    const { budget, model } = this;
    const reserveBytes = budget.reserve.bytes;
    // For what the model leaves out: the way to the next safepoint, and the first of the sweep.
    const cushionBytes = Math.min(reserveBytes / 2, this.limitBytes / 64);
    const runway = this.concurrent
      ? runwayBytes(model, budget.usedBytes, this.limitBytes, budget.bytesPerMs) + cushionBytes
      : 0;
    return (
      1 -
      (budget.mixedSpareBytes(pool) - bytes) /
        Math.max(runway, reserveBytes * LEAST_RUNWAY_SHARE, 1)
    );
  }

  /** Whether allocation must sweep: to stay out of the reserve, or to let the next cycle start. */
  sweepIsBehind({ sweptBytes }: CycleRun, pool: Pool): boolean {
    const { budget } = this;
    if (this.lateness(pool, 0) <= 0) return false;
    if (budget.mixedSpareBytes(pool) < budget.reserve.bytes * LEAST_RUNWAY_SHARE) return true;
    const sinceMarkBytes = budget.sinceCaptureBytes - this.chargedBytes;
    return sweptBytes < sweepDueBytes(this.model, this.limitBytes, sinceMarkBytes);
  }

  captured(): void {
    const { budget } = this;
    this.expectedMs = expectedMarkMs(this.model, budget.usedBytes);
    this.allocatedBytes = budget.sinceCaptureBytes;
    this.bytesPerMsBefore = budget.bytesPerMs;
    this.bytesPerMsDuring = 0;
    this.owedMs = 0;
    this.chargedBytes = 0;
    budget.captured();
  }

  /** During a mark: charges the mutator for what it has allocated since the last call. */
  charge({ meter }: CycleRun, pool: Pool, nowMs: number): void {
    const bytes = this.budget.sinceCaptureBytes;
    const elapsedMs = nowMs - meter.startedAtMs - meter.stepMs.capture;
    this.bytesPerMsDuring = bytes / Math.max(elapsedMs - meter.stepMs.wait, 0.001);
    const roomBytes = this.budget.mixedSpareBytes(pool);
    const perByte = delayMsPerByte(this.expectedMs, elapsedMs, roomBytes, this.bytesPerMsDuring);
    this.owedMs += perByte * (bytes - this.chargedBytes);
    this.chargedBytes = bytes;
  }

  get isOwed(): boolean {
    return this.owedMs >= SHORTEST_DELAY_MS;
  }

  /** The next wait, which then counts as paid. */
  takeDelayMs(): number {
    const delayMs = this.isOwed ? Math.min(this.owedMs, LONGEST_DELAY_MS) : 0;
    this.owedMs -= delayMs;
    return delayMs;
  }

  cycleEnded({ meter, liveBytes }: CycleRun): void {
    this.model = learn(this.model, {
      markMs: meter.report?.markMs ?? 0,
      liveBytes,
      allocatedBytes: this.allocatedBytes,
      bytesPerMsBefore: this.bytesPerMsBefore,
      bytesPerMsDuring: this.bytesPerMsDuring,
    });
  }
}
