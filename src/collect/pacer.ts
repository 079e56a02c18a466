// Keeps allocation from outrunning the collector. Pure: it reads no clock and no heap, so a
// simulation can drive it as the scheduler does.
//
// Its arguments are `claimedBytes`, all that was ever allocated; `usedBytes`, what of that is not
// yet swept; and `spareBytes`, what can still be allocated before the reserve begins.
import { WIDE_ZERO } from '../base/numbers.js';
import { expectedMarkMs, expectedPace, FIRST_FORECAST, learn } from './forecast.js';
import { type PolicyInput, runwayBytes } from './policy.js';
import { Reserve } from './reserve.js';

/** A shorter sleep would overshoot by more than it lasts, so waits are saved up. */
const SHORTEST_DELAY_MS = 0.1;
/** A longer wait is spread over the next allocations and safepoints. */
const LONGEST_DELAY_MS = 0.25;
/** The shortest runway, as a share of the reserve. It is enough for a lazy sweep to start. */
const LEAST_RUNWAY_SHARE = 1 / 8;
/** A sweep ends within this share of the headroom, well before the longest runway begins. */
const SWEEP_SHARE = 1 / 4;

export class Pacer {
  readonly reserve: Reserve;
  /** `claimedBytes` when the last cycle started. */
  claimedAtStart = WIDE_ZERO;

  forecast = FIRST_FORECAST;
  private bytesPerMs = WIDE_ZERO;
  private windowStartBytes = WIDE_ZERO;

  // These describe the cycle in flight.
  private expectedMs = WIDE_ZERO;
  private allocatedBeforeBytes = WIDE_ZERO;
  private bytesPerMsBefore = WIDE_ZERO;
  private bytesPerMsDuring = WIDE_ZERO;
  private usedAtStart = WIDE_ZERO;
  private chargedUpToBytes = WIDE_ZERO;
  private owedMs = WIDE_ZERO;

  constructor(
    private readonly limitBytes: number,
    /** Whether the mutator runs during a mark. */
    public concurrent: boolean,
    private windowStartMs: number,
  ) {
    this.reserve = new Reserve(limitBytes);
  }

  /** The bytes that the last cycle found live, or null before the first. */
  get liveBytes(): number | null {
    return this.forecast === FIRST_FORECAST ? null : this.forecast.liveBytes;
  }

  measureRate(claimedBytes: number, nowMs: number): void {
    const bytes = claimedBytes - this.windowStartBytes;
    if (bytes < this.limitBytes / 64) return;
    const rate = bytes / Math.max(nowMs - this.windowStartMs, 0.001);
    // A rise counts at once, a fall slowly.
    this.bytesPerMs = Math.max(rate, 0.75 * this.bytesPerMs + 0.25 * rate);
    this.windowStartBytes = claimedBytes;
    this.windowStartMs = nowMs;
  }

  policyInput(usedBytes: number, spareBytes: number): Required<PolicyInput> {
    const { forecast, bytesPerMs } = this;
    return {
      limitBytes: this.limitBytes,
      liveBytes: forecast.liveBytes,
      allocatedBytesPerMs: bytesPerMs,
      markMs: expectedMarkMs(forecast, usedBytes),
      usableBytes: Math.max(0, usedBytes + spareBytes - this.cushionBytes),
      paceDuringMark: this.concurrent ? expectedPace(forecast, bytesPerMs) : 0,
    };
  }

  /** The share of its runway that a cycle would miss if it started now. Negative if early. */
  lateness(usedBytes: number, spareBytes: number): number {
    const runway = runwayBytes(this.policyInput(usedBytes, spareBytes)) + this.cushionBytes;
    return 1 - spareBytes / Math.max(runway, 1);
  }

  cycleStarted(claimedBytes: number, usedBytes: number): void {
    this.expectedMs = expectedMarkMs(this.forecast, usedBytes);
    this.allocatedBeforeBytes = claimedBytes - this.claimedAtStart;
    this.bytesPerMsBefore = this.bytesPerMs;
    this.bytesPerMsDuring = 0;
    this.usedAtStart = usedBytes;
    this.claimedAtStart = claimedBytes;
    this.chargedUpToBytes = claimedBytes;
    this.owedMs = 0;
  }

  /**
   * Until the mark ends: charges the mutator a wait for what it has allocated since the last call,
   * so that the spare room lasts. `waitedMs` is the part of `elapsedMs` in which it did not run.
   */
  charge(claimedBytes: number, spareBytes: number, elapsedMs: number, waitedMs: number): void {
    if (claimedBytes <= this.chargedUpToBytes) return;
    const rate = (claimedBytes - this.claimedAtStart) / Math.max(elapsedMs - waitedMs, 0.001);
    // A mark that is overdue may have a good part still to go.
    const remainingMs = Math.max(this.expectedMs - elapsedMs, elapsedMs / 4);
    const msPerByte = Math.max(0, remainingMs / Math.max(spareBytes, 1) - 1 / rate);
    this.bytesPerMsDuring = rate;
    this.owedMs += msPerByte * (claimedBytes - this.chargedUpToBytes);
    this.chargedUpToBytes = claimedBytes;
  }

  get isOwed(): boolean {
    return this.owedMs >= SHORTEST_DELAY_MS;
  }

  /** Returns the mutator's next wait, and takes it off what the mutator owes. */
  takeDelayMs(): number {
    const delayMs = this.isOwed ? Math.min(this.owedMs, LONGEST_DELAY_MS) : 0;
    this.owedMs -= delayMs;
    return delayMs;
  }

  /** Whether allocation must sweep: to stay out of the reserve, or to let the next cycle start. */
  sweepIsBehind(claimedBytes: number, spareBytes: number, sweptBytes: number): boolean {
    if (spareBytes < this.reserve.bytes * LEAST_RUNWAY_SHARE) return true;
    const heapBytes = this.usedAtStart + this.chargedUpToBytes - this.claimedAtStart;
    const headroomBytes = Math.max(heapBytes - this.forecast.liveBytes, heapBytes / 64);
    const allocatedBytes = claimedBytes - this.chargedUpToBytes;
    return sweptBytes * headroomBytes * SWEEP_SHARE < allocatedBytes * heapBytes;
  }

  /** `roomBytes` is what can be allocated now, the reserve included. */
  cycleEnded(claimedBytes: number, roomBytes: number, liveBytes: number, markMs: number): void {
    this.forecast = learn(this.forecast, {
      markMs,
      liveBytes,
      allocatedBytes: this.allocatedBeforeBytes,
      bytesPerMsBefore: this.bytesPerMsBefore,
      bytesPerMsDuring: this.bytesPerMsDuring,
    });
    // What was allocated during the cycle may all be garbage by now.
    this.reserve.cycleEnded(roomBytes + claimedBytes - this.claimedAtStart);
  }

  /** Room for what the forecast omits: reaching the next safepoint, and starting the sweep. */
  private get cushionBytes(): number {
    const reserveBytes = this.reserve.bytes;
    const forMarkBytes = this.concurrent ? Math.min(reserveBytes / 2, this.limitBytes / 64) : 0;
    return Math.max(forMarkBytes, reserveBytes * LEAST_RUNWAY_SHARE);
  }
}
