import type { Pool } from '../heap/pool.js';
import type { Budget } from './budget.js';
import type { CycleRun } from './cycle-run.js';
import {
  delayMsPerByte,
  expectedMarkMs,
  FIRST_MODEL,
  LONGEST_DELAY_MS,
  learn,
  runwayBytes,
} from './pacer.js';

/** A shorter sleep would overshoot by more than it lasts, so waits are saved up. */
const SHORTEST_DELAY_MS = 0.1;

/** Feeds one heap's measurements to the pacer's functions. */
export class Pacing {
  private model = FIRST_MODEL;
  private expectedMs = 0;
  private allocatedBytes = 0;
  private bytesPerMsBefore = 0;
  private bytesPerMsDuring = 0;
  private owedMs = 0;
  private chargedBytes = 0;

  constructor(
    private readonly budget: Budget,
    private readonly limitBytes: number,
    private readonly concurrent: boolean,
  ) {}

  /** Whether a cycle is due, now that the pool is about to take `bytes`. */
  isDue(pool: Pool, bytes: number): boolean {
    const { budget, model } = this;
    // Stop-the-world needs only enough for its lazy sweep to get going.
    const runway = this.concurrent
      ? runwayBytes(model, budget.usedBytes, this.limitBytes, budget.bytesPerMs)
      : 0;
    return budget.mixedSpareBytes(pool) - bytes < Math.max(runway, budget.reserveBytes / 8);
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

  /** During a mark: how long the mutator should wait before the pool takes more. */
  delayMs({ meter }: CycleRun, pool: Pool, nowMs: number): number {
    const bytes = this.budget.sinceCaptureBytes;
    const elapsedMs = nowMs - meter.startedAtMs - meter.stepMs.capture;
    this.bytesPerMsDuring = bytes / Math.max(elapsedMs - meter.stepMs.wait, 0.001);
    const roomBytes = this.budget.mixedSpareBytes(pool);
    const perByte = delayMsPerByte(this.expectedMs, elapsedMs, roomBytes, this.bytesPerMsDuring);
    this.owedMs += perByte * (bytes - this.chargedBytes);
    this.chargedBytes = bytes;
    if (this.owedMs < SHORTEST_DELAY_MS) return 0;
    const delayMs = Math.min(this.owedMs, LONGEST_DELAY_MS);
    this.owedMs = 0;
    return delayMs;
  }

  cycleEnded({ meter, liveBytes }: CycleRun): void {
    this.model = learn(this.model, {
      markMs: meter.report?.markMs ?? 0,
      liveBytes,
      allocatedBytes: this.allocatedBytes,
      bytesPerMsBefore: this.bytesPerMsBefore,
      // A mutator that sat out the mark says nothing about how much a mark slows it.
      bytesPerMsDuring: this.bytesPerMsDuring || this.bytesPerMsBefore,
    });
  }
}
