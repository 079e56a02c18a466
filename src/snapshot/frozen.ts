import { messageOf, OutOfRangeError, ReleasedError } from '../base/errors.js';
import { type FrozenHandle, nativeSnapshot, type Placement } from '../native/snapshot.js';
import { atExit } from './at-exit.js';
import { SnapshotError } from './errors.js';

export interface LiveRange {
  readonly view: DataView;
  readonly placement: Placement;
  /** Whether a write watch may be put on it. Never on a heap, whose collector moves its pages. */
  readonly watchable?: boolean;
}

export interface ByteRange {
  offset: number;
  length: number;
}

/** About 700 MB of objects. Many more would end the process, out of memory. */
const MOST_RANGES = 2 ** 24;

const asDataView = ({ buffer, byteOffset, byteLength }: ArrayBufferView): DataView =>
  new DataView(buffer, byteOffset, byteLength);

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
    this.ask((handle) => this.native.readFrozen(handle, index, offset, asDataView(into)));
    return into;
  }

  /** The bytes of `live` that differ from those frozen at this place. */
  diff({ index, offset }: FrozenPlace, live: ArrayBufferView): ByteRange[] {
    const numbers = this.ask((handle) =>
      this.native.diffFrozen(handle, index, offset, asDataView(live), MOST_RANGES),
    );
    if (numbers === null) {
      throw new OutOfRangeError(
        `More than ${MOST_RANGES} separate ranges differ. Compare a smaller view.`,
      );
    }
    return Array.from({ length: numbers.length / 2 }, (_, i) => ({
      offset: numbers[2 * i],
      length: numbers[2 * i + 1],
    }));
  }

  /** Makes `live` equal to the bytes frozen at this place. It writes only to pages that differ. */
  restore({ index, offset }: FrozenPlace, live: ArrayBufferView): void {
    this.ask((handle) => this.native.restoreFrozen(handle, index, offset, asDataView(live)));
  }

  release(): void {
    if (this.handle === null) return;
    this.native.releaseFrozen(this.handle);
    this.handle = null;
    this.cancelAtExit();
  }

  private ask<Answer>(call: (handle: FrozenHandle) => Answer): Answer {
    const handle = this.checkHeld();
    try {
      return call(handle);
    } catch (cause) {
      const message = `This snapshot's bytes are lost: ${messageOf(cause)}.`;
      throw new SnapshotError('ERR_CLONE_LOST', message, { cause });
    }
  }

  private freeze(ranges: readonly LiveRange[]): FrozenHandle {
    try {
      return this.native.freezeRanges(
        ranges.map(({ view }) => view),
        ranges.map(({ placement }) => placement),
        ranges.map(({ watchable = false }) => watchable),
      );
    } catch (cause) {
      const message =
        `The capture failed: ${messageOf(cause)}. Each snapshot holds a process, a descriptor ` +
        'and memory until its release().';
      throw new SnapshotError('ERR_CAPTURE_FAILED', message, { cause });
    }
  }
}
