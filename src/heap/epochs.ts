// Epochs let a restore undo the making and the release of handles, with no list of handles.

/** The time from one snapshot or restore to the next. */
export interface Epoch {
  readonly parent: Epoch | null;
  /** Whether what happened in it has led to the heap as it is now. */
  inEffect: boolean;
  /** A snapshot ended it, so a restore may bring it back. */
  captured: boolean;
}

const after = (parent: Epoch | null): Epoch => ({ parent, inEffect: true, captured: false });
const NEVER: readonly Epoch[] = [];
const FOR_GOOD: readonly Epoch[] = [after(null)];

export class Epochs {
  now = after(null);
  restores = 0;

  /** Ends the present epoch, and returns it. */
  capture(): Epoch {
    const ended = this.now;
    this.now = after(ended);
    ended.captured = true;
    return ended;
  }

  returnTo(ended: Epoch): void {
    let common = ended;
    while (!common.inEffect) common = common.parent as Epoch;
    for (let each = this.now; each !== common; each = each.parent as Epoch) each.inEffect = false;
    for (let each = ended; each !== common; each = each.parent as Epoch) each.inEffect = true;
    this.now = after(ended);
    this.restores++;
  }
}

/** A root, weak ref, weak map or registry, which a program holds until it releases it. */
export abstract class Handle implements Disposable {
  private readonly epochs: Epochs;
  private readonly madeIn: Epoch;
  private releasedIn = NEVER;
  /** The epoch in which the handle was last seen to be held. */
  private heldIn: Epoch | null;

  /** @internal */
  constructor(epochs: Epochs) {
    this.epochs = epochs;
    this.madeIn = epochs.now;
    this.heldIn = epochs.now;
  }

  /** @internal */
  get isHeld(): boolean {
    return this.heldIn === this.epochs.now || this.isHeldAgain();
  }

  /** Releases the handle. Does nothing the second time, or after the heap is closed. */
  release(): void {
    if (!this.isHeld) return;
    const { now } = this.epochs;
    const releasedIn =
      this.madeIn === now ? FOR_GOOD : [...this.releasedIn.filter((each) => each.captured), now];
    this.free();
    this.releasedIn = releasedIn;
    this.heldIn = null;
  }

  [Symbol.dispose](): void {
    this.release();
  }

  /** @internal Frees what the handle holds. If this throws, it can be called again. */
  protected abstract free(): void;

  private isHeldAgain(): boolean {
    if (!this.madeIn.inEffect || this.releasedIn.some((each) => each.inEffect)) return false;
    this.heldIn = this.epochs.now;
    return true;
  }
}
