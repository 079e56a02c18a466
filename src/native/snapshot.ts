import { loadAddon } from './addon.js';

export interface FrozenHandle {
  readonly frozenHandle: unique symbol;
}

/** What is known of a range's memory. native/snapshot/frozen.h has the same values. */
export const enum Placement {
  Unknown,
  KeptFromForks,
  Shared,
}

export interface CloneHandle {
  readonly cloneHandle: unique symbol;
}

/** native/snapshot/runtime_clone.h has the same values. */
export const enum Activity {
  Working,
  Asleep,
  Deadlocked,
  Ended,
}

export interface CloneEnding {
  readonly pid: number;
  /** Such as "was killed by signal 9". */
  readonly fate: string;
  /** The memory that it shared with no other process, when last read. 0 if it had no bound. */
  readonly takenBytes: number;
  /** Whether it exited because that was more than its bound. */
  readonly passedBound: boolean;
  /** What its body returned, if it did. */
  readonly reply?: string;
}

export interface NativeSnapshot {
  /** A handle that is collected, or whose thread ends, is released. */
  freezeRanges(
    ranges: readonly DataView[],
    placements: readonly Placement[],
    watchable: readonly boolean[],
  ): FrozenHandle;
  /** Fills `into` from `offset` in range number `index`. Throws if the bytes are lost. */
  readFrozen(frozen: FrozenHandle, index: number, offset: number, into: DataView): void;
  /** An offset and a length for each run of `live` that differs, or null if there are over `most`. */
  diffFrozen(
    frozen: FrozenHandle,
    index: number,
    offset: number,
    live: DataView,
    most: number,
  ): Float64Array | null;
  restoreFrozen(frozen: FrozenHandle, index: number, offset: number, live: DataView): void;
  /** 0 if there is no clone. */
  frozenClonePid(frozen: FrozenHandle): number;
  releaseFrozen(frozen: FrozenHandle): void;
  detachBuffer(buffer: ArrayBuffer): void;

  /**
   * Runs `body`, which must not throw, in a clone. Null while V8's background threads are at work.
   * Throws the reason if no clone can be made. The clone exits if it takes more than `mostBytes`.
   */
  tryCloneRuntime(
    keepFd: number,
    impatient: boolean,
    body: () => string,
    mostBytes: number,
  ): CloneHandle | null;
  pollClone(clone: CloneHandle): Activity;
  killClone(clone: CloneHandle, wait: boolean): void;
  /** Valid once it has ended. */
  cloneEnding(clone: CloneHandle): CloneEnding;
  canNameOpenFiles(): boolean;
  /** Gives a name to a file that was opened without one. */
  nameOpenFile(fd: number, path: string): void;
}

export const nativeSnapshot = (): NativeSnapshot => loadAddon<NativeSnapshot>();
