import { VerificationError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { hasBit, lowestBit } from '../heap/bits.js';
import type { HeapImage, HeapOutline } from '../heap/image.js';
import type { Store } from '../heap/store.js';

/**
 * Retraces a capture with a plain stack, and shares no code with the marker. It reads the live
 * heap, so it must be made at the capture itself.
 */
export class Verifier {
  /**
   * The objects that weak refs have handed out. One not yet reached cannot have been written since
   * the capture, so the live heap still shows it as the frozen image does. Any other may have been.
   */
  readonly shaded: number[] = [];
  private readonly pending: number[] = [];
  private readonly image: HeapImage;
  private readonly reached: Int32Array;
  /** The object being scanned, so that a trace which an exception cut short can go on. */
  private inHand: number | undefined;

  constructor(
    private readonly store: Store,
    outline: HeapOutline,
  ) {
    this.image = outline.read(outline.ranges);
    this.reached = new Int32Array(this.image.refLimit / 32);
    this.image.forEachRoot(this.reach);
    this.trace();
  }

  trace(): void {
    const { pending, shaded } = this;
    for (; shaded.length > 0; shaded.pop()) this.reach(shaded[shaded.length - 1]);
    for (this.inHand ??= pending.pop(); this.inHand !== undefined; this.inHand = pending.pop()) {
      this.image.forEachRef(this.inHand, this.reach);
    }
  }

  /**
   * The first disagreement with the marker, if any. Spared objects are left out: they survive
   * whatever their marks say.
   */
  compare(cycle: number): VerificationError | undefined {
    this.trace();
    const { allocated, marks, spared } = this.store.memory;
    for (const space of this.store.spaces) {
      const end = Math.min(space.endBlock * Layout.BlockBitmapWords, this.reached.length);
      for (let word = space.firstBlock * Layout.BlockBitmapWords; word < end; word++) {
        const differing = (marks[word] ^ this.reached[word]) & allocated[word] & ~spared[word];
        if (differing !== 0) return this.mismatch(cycle, word * 32 + lowestBit(differing));
      }
    }
    return undefined;
  }

  private readonly reach = (ref: number): void => {
    if (hasBit(this.reached, ref)) return;
    this.pending.push(ref);
    this.reached[ref >>> 5] |= 1 << ref;
  };

  private mismatch(cycle: number, ref: number): VerificationError {
    const fault = hasBit(this.reached, ref)
      ? 'reachable but not marked'
      : 'marked but not reachable';
    return new VerificationError(
      `In cycle ${cycle}, the '${this.image.typeOf(ref).name}' at ref ${ref} was ${fault}.`,
    );
  }
}
