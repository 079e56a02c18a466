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
  private readonly image: HeapImage;
  private readonly reached: Int32Array;

  constructor(
    private readonly store: Store,
    outline: HeapOutline,
  ) {
    this.image = outline.read(outline.ranges);
    this.reached = new Int32Array(this.image.refLimit / 32);
    this.image.forEachRoot((ref) => this.trace(ref));
  }

  /**
   * Also for an object that a weak ref hands out. What is not yet reached cannot have been written
   * since the capture, so the live heap still shows it as the frozen image does.
   */
  trace(start: number): void {
    const stack: number[] = [];
    const reach = (ref: number): void => {
      if (hasBit(this.reached, ref)) return;
      this.reached[ref >>> 5] |= 1 << ref;
      stack.push(ref);
    };
    reach(start);
    for (let ref = stack.pop(); ref !== undefined; ref = stack.pop())
      this.image.forEachRef(ref, reach);
  }

  /** Before the sweep. Spared objects are left out: they survive whatever their marks say. */
  compare(cycle: number): void {
    const { allocated, marks, spared } = this.store.memory;
    for (const space of [this.store.objects, this.store.data]) {
      const end = Math.min(space.endBlock * Layout.BlockBitmapWords, this.reached.length);
      for (let word = space.firstBlock * Layout.BlockBitmapWords; word < end; word++) {
        const differing = (marks[word] ^ this.reached[word]) & allocated[word] & ~spared[word];
        if (differing !== 0) throw this.mismatch(cycle, word * 32 + lowestBit(differing));
      }
    }
  }

  private mismatch(cycle: number, ref: number): VerificationError {
    const fault = hasBit(this.reached, ref)
      ? 'reachable but not marked'
      : 'marked but not reachable';
    return new VerificationError(
      `In cycle ${cycle}, the '${this.image.typeOf(ref).name}' at ref ${ref} was ${fault}.`,
    );
  }
}
