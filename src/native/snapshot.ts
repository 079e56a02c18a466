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

export interface NativeSnapshot {
  /** A handle that is collected, or whose thread ends, is released. */
  freezeRanges(ranges: readonly DataView[], placements: readonly Placement[]): FrozenHandle;
  /** Fills `into` from `offset` in range number `index`. Throws if the bytes are lost. */
  readFrozen(frozen: FrozenHandle, index: number, offset: number, into: DataView): void;
  /** 0 if there is no clone. */
  frozenClonePid(frozen: FrozenHandle): number;
  releaseFrozen(frozen: FrozenHandle): void;
}

export const nativeSnapshot = (): NativeSnapshot => loadAddon<NativeSnapshot>();
