import { messageOf, ReleasedError } from '../base/errors.js';
import { type FrozenHandle, nativeSnapshot, type Placement } from '../native/snapshot.js';
import { atExit } from './at-exit.js';
import { SnapshotError } from './errors.js';

export interface LiveRange {
  readonly view: DataView;
  readonly placement: Placement;
}

/** A place in the frozen ranges. */
export interface FrozenPlace {
  readonly index: number;
  readonly offset: number;
}

/** Owns the frozen bytes of some ranges. It holds no reference to their buffers. */
export class Frozen {
  readonly clonePid: number;
  private readonly native = nativeSnapshot();
  private handle: FrozenHandle | null;
  private readonly cancelAtExit: () => void;

  constructor(ranges: readonly LiveRange[]) {
    this.handle = this.freeze(ranges);
    this.clonePid = this.native.frozenClonePid(this.handle);
    this.cancelAtExit = atExit(this.release.bind(this));
  }

  get released(): boolean {
    return this.handle === null;
  }

  checkHeld(): FrozenHandle {
    if (this.handle === null) throw new ReleasedError('snapshot');
    return this.handle;
  }

  /** Fills `into`, and returns it. */
  read<Bytes extends Uint8Array>({ index, offset }: FrozenPlace, into: Bytes): Bytes {
    const handle = this.checkHeld();
    const view = new DataView(into.buffer, into.byteOffset, into.length);
    try {
      this.native.readFrozen(handle, index, offset, view);
    } catch (cause) {
      const message = `This snapshot's bytes are lost: ${messageOf(cause)}.`;
      throw new SnapshotError('ERR_CLONE_LOST', message, { cause });
    }
    return into;
  }

  release(): void {
    if (this.handle === null) return;
    this.native.releaseFrozen(this.handle);
    this.handle = null;
    this.cancelAtExit();
  }

  private freeze(ranges: readonly LiveRange[]): FrozenHandle {
    try {
      return this.native.freezeRanges(
        ranges.map(({ view }) => view),
        ranges.map(({ placement }) => placement),
      );
    } catch (cause) {
      const message =
        `The capture failed: ${messageOf(cause)}. Each snapshot holds a process, a descriptor ` +
        'and memory until its release().';
      throw new SnapshotError('ERR_CAPTURE_FAILED', message, { cause });
    }
  }
}
