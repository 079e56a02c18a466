import { WIDE_ZERO } from '../base/numbers.js';
import { MiB } from '../base/sizes.js';

/** A burst fades slowly, since forgetting its size too soon makes its next allocation fail. */
const FADE_PER_CYCLE = 0.98;

/**
 * The room that is kept back to carry allocation from one safepoint to the next. It grows with the
 * bursts that the program has shown, a burst being what it allocates between two safepoints.
 */
export class Reserve {
  private readonly baseBytes: number;
  /** The room after a full collection. It caps the reserve, so a full heap does not thrash. */
  private roomBytes: number;
  private lastBurstBytes = WIDE_ZERO;
  private largestBurstBytes = WIDE_ZERO;
  /** The largest burst that has come twice, unlike a program's set-up. It fades with each cycle. */
  private recurringBytes = WIDE_ZERO;

  constructor(limitBytes: number) {
    this.baseBytes = Math.max(limitBytes / 32, Math.min(limitBytes / 4, 4 * MiB));
    this.roomBytes = limitBytes;
  }

  get bytes(): number {
    const burstBytes = Math.max(this.lastBurstBytes, this.recurringBytes);
    return Math.min(
      Math.min(this.baseBytes, this.roomBytes / 2) + burstBytes,
      this.roomBytes * 0.875,
    );
  }

  sawBurst(bytes: number): void {
    this.lastBurstBytes = bytes;
    this.expect(Math.min(bytes, this.largestBurstBytes));
    this.largestBurstBytes = Math.max(this.largestBurstBytes, bytes);
  }

  /** Keeps room for a size that is likely to be asked for again, such as a large object's. */
  expect(bytes: number): void {
    this.recurringBytes = Math.max(this.recurringBytes, bytes);
  }

  cycleEnded(roomBytes: number): void {
    this.recurringBytes *= FADE_PER_CYCLE;
    this.roomBytes = roomBytes;
  }
}
