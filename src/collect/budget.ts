import { performance } from 'node:perf_hooks';
import { Layout } from '../base/layout.js';
import { WIDE_ZERO } from '../base/numbers.js';
import type { Pool } from '../heap/pool.js';
import type { Store } from '../heap/store.js';
import { Reserve } from './reserve.js';

/** Measures allocation: how fast it goes, and how much room it has before the reserve. */
export class Budget {
  bytesPerMs = WIDE_ZERO;
  readonly reserve: Reserve;
  private claimedAtSafepoint = WIDE_ZERO;
  private claimedAtCapture = WIDE_ZERO;
  private windowStartBytes = WIDE_ZERO;
  private windowStartMs = performance.now();

  constructor(private readonly store: Store) {
    this.reserve = new Reserve(store.options.limitBytes);
  }

  /** Cheaper than the store's figure, and larger by the runs that pools hold. */
  get usedBytes(): number {
    return this.store.claimedBytes - this.store.freedBytes;
  }

  get sinceCaptureBytes(): number {
    return this.store.claimedBytes - this.claimedAtCapture;
  }

  /** What the pool can allocate before it reaches the reserve. Negative inside the reserve. */
  spareBytes(pool: Pool): number {
    return this.roomBytes(pool) - this.reserve.bytes;
  }

  /** What all pools can allocate, in their present mix, before this one reaches the reserve. */
  mixedSpareBytes(pool: Pool): number {
    const share = (pool.claimedBytes - pool.claimedBeforeBytes + 1) / (this.sinceCaptureBytes + 1);
    const overall = this.store.options.limitBytes - this.usedBytes - this.reserve.bytes;
    return Math.min(this.spareBytes(pool) / Math.min(share, 1), overall);
  }

  measureRate(): void {
    const bytes = this.store.claimedBytes - this.windowStartBytes;
    if (bytes < this.store.options.limitBytes / 64) return;
    const nowMs = performance.now();
    const rate = bytes / Math.max(nowMs - this.windowStartMs, 0.001);
    // A rise counts at once, a fall slowly.
    this.bytesPerMs = Math.max(rate, 0.75 * this.bytesPerMs + 0.25 * rate);
    this.windowStartBytes += bytes;
    this.windowStartMs = nowMs;
  }

  /** For the first safepoint after a pool took a block. Those in between need not call. */
  safepointPassed(): void {
    const bytes = this.store.claimedBytes - this.claimedAtSafepoint;
    if (bytes > 0) this.reserve.sawBurst(bytes);
    this.claimedAtSafepoint = this.store.claimedBytes;
  }

  captured(): void {
    this.claimedAtCapture = this.store.claimedBytes;
    for (const pool of this.store.pools) pool.claimedBeforeBytes = pool.claimedBytes;
  }

  /** `pool` is the one that was last short of room, if any was. */
  cycleEnded(pool: Pool | null): void {
    const { limitBytes } = this.store.options;
    const roomBytes = pool ? this.roomBytes(pool) : limitBytes - this.usedBytes;
    // What was allocated during the cycle may all be garbage by now.
    this.reserve.cycleEnded(roomBytes + this.sinceCaptureBytes);
  }

  roomBytes(pool: Pool): number {
    const { limitBlocks, usedBlocks } = this.store;
    const blocks = Math.min(limitBlocks - usedBlocks, pool.space.freeBlocks);
    return blocks * Layout.BlockBytes + pool.list.freeGranules * Layout.GranuleBytes;
  }
}
