import { Control, Layout } from '../base/layout.js';
import type { Store } from '../heap/store.js';

/** Publishing costs a fence, so refs go out in batches. */
const BATCH = 256;

/**
 * The mutator's end of one concurrent mark: the log of refs that the marker must also trace, and
 * the test for completion.
 */
export class MarkLog {
  shadedObjects = 0;
  shadedBytes = 0;
  private readonly channel: Int32Array;
  private head = 0;
  private rungAt = 0;
  private readonly batch = new Int32Array(BATCH);
  private batched = 0;
  /** Shaded refs that are not in the log yet. None comes twice, because shading spares it. */
  private readonly unpublished: number[] = [];

  constructor(
    private readonly store: Store,
    private readonly cycle: number,
  ) {
    this.channel = store.memory.channel;
  }

  /** Logs and spares an object. Returns false if it is already spared or marked. */
  shade(ref: number): boolean {
    const { allocated, marks, spared } = this.store.memory;
    const word = ref >>> 5;
    if ((allocated[word] & ~(marks[word] | spared[word]) & (1 << ref)) === 0) return false;
    const bytes = this.store.sizeOf(ref);
    if (this.unpublished.length >= BATCH) this.publish();
    this.unpublished.push(ref);
    spared[word] |= 1 << ref;
    this.shadedObjects++;
    this.shadedBytes += bytes;
    return true;
  }

  overwritten(ref: number): void {
    if (this.batched === BATCH) this.flushBatch();
    this.batch[this.batched++] = ref;
  }

  /** Whether the marker has run out of work at least once. This is a cheap hint, not a proof. */
  get caughtUp(): boolean {
    return this.channel[Control.DoneCycle] === this.cycle;
  }

  /** True if a completion record for this cycle covers the whole log. */
  isComplete(): boolean {
    this.flushBatch();
    this.publish();
    if (Atomics.load(this.channel, Control.DoneCycle) !== this.cycle) return false;
    if (Atomics.load(this.channel, Control.DoneLog) === this.head)
      return this.unpublished.length === 0;
    if (this.rungAt !== this.head) this.store.memory.native.ringMarker(this.store.memory.handle);
    this.rungAt = this.head;
    return false;
  }

  /**
   * Testing a ref costs the mutator cache misses, so a busy marker gets them untested. Once it has
   * caught up only new work may be logged, or the log would never be empty.
   */
  private flushBatch(): void {
    const { batch } = this;
    if (this.caughtUp || this.batched > this.freeSlots()) {
      for (; this.batched > 0; this.batched--) this.shade(batch[this.batched - 1]);
    } else {
      for (; this.batched > 0; this.batched--) this.append(batch[this.batched - 1]);
      Atomics.store(this.channel, Control.LogHead, this.head);
    }
  }

  private freeSlots(): number {
    return Layout.LogSlots - ((this.head - Atomics.load(this.channel, Control.LogTail)) | 0);
  }

  private append(ref: number): void {
    this.channel[Control.Words + (this.head & (Layout.LogSlots - 1))] = ref;
    this.head = (this.head + 1) | 0;
  }

  /** A ref leaves one list only once it is in the next, here as in `flushBatch`. */
  private publish(): void {
    const { unpublished } = this;
    for (let count = Math.min(unpublished.length, this.freeSlots()); count > 0; count--) {
      this.append(unpublished[unpublished.length - 1]);
      unpublished.pop();
    }
    Atomics.store(this.channel, Control.LogHead, this.head);
  }
}
