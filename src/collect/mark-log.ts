import { Control, Layout } from '../base/layout.js';
import type { Store } from '../heap/store.js';

/** Publishing costs a fence, so refs go out in batches. */
const BATCH = 256;

/**
 * The mutator's end of one concurrent mark: the log of refs that the marker must also trace, and
 * the test for completion. An object is logged at most once, because logging spares it.
 */
export class MarkLog {
  shadedObjects = 0;
  shadedBytes = 0;
  private readonly channel: Int32Array;
  private head = 0;
  private rungAt = 0;
  /** A batch at most, unless the ring is full. */
  private readonly unpublished: number[] = [];

  constructor(
    private readonly store: Store,
    private readonly cycle: number,
  ) {
    this.channel = store.memory.channel;
  }

  /** False if the object is safe already. A marked one will be traced before any completion. */
  shade(ref: number): boolean {
    const { allocated, marks, spared } = this.store.memory;
    const word = ref >>> 5;
    if ((allocated[word] & ~(marks[word] | spared[word]) & (1 << ref)) === 0) return false;
    spared[word] |= 1 << ref;
    this.shadedObjects++;
    this.shadedBytes += this.store.sizeOf(ref);
    if (this.unpublished.push(ref) % BATCH === 0) this.publish();
    return true;
  }

  /** Whether the marker has run out of work at least once. Cheap, and only a hint. */
  get caughtUp(): boolean {
    return this.channel[Control.DoneCycle] === this.cycle;
  }

  /** True if a completion record for this cycle covers the whole log. */
  isComplete(): boolean {
    this.publish();
    if (Atomics.load(this.channel, Control.DoneCycle) !== this.cycle) return false;
    if (Atomics.load(this.channel, Control.DoneLog) === this.head)
      return this.unpublished.length === 0;
    if (this.rungAt !== this.head) this.store.memory.native.ringMarker(this.store.memory.handle);
    this.rungAt = this.head;
    return false;
  }

  private publish(): void {
    const { channel, unpublished } = this;
    if (unpublished.length === 0) return;
    const end = Atomics.load(channel, Control.LogTail) + Layout.LogSlots;
    while (this.head < end && unpublished.length > 0) {
      channel[Control.Words + (this.head++ % Layout.LogSlots)] = unpublished.pop() as number;
    }
    Atomics.store(channel, Control.LogHead, this.head);
  }
}
