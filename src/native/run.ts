import { loadAddon } from './addon.js';
import type { HeapHandle } from './heap.js';
import type { CloneHandle } from './snapshot.js';

/** Either `forked` or `refused` is called, once. */
export interface CloneHooks {
  /** Just before the fork: the heaps that the clone will use. */
  prepare(): HeapHandle[];
  /** Null while V8's background threads are at work. The caller owns `fd`, a socket to the clone. */
  forked(clone: CloneHandle | null, fd: number): void;
  refused(reason: string): void;

  /** In the clone, before its event loop runs. `fd` is the other end of that socket. */
  start(fd: number, pid: number): void;
  /** In the clone, whenever its loop has nothing left to wait for. */
  ranDry(): void;
}

export interface NativeRun {
  /** Tries, at the end of this turn of the event loop, to make a clone that has a loop of its own. */
  tryFullClone(hooks: CloneHooks, impatient: boolean): void;
  /** In a clone: blocks until the parent has answered with a byte, and exits if it has gone. */
  tellParent(fd: number, ...parts: Uint8Array[]): void;
  /** In a clone: what the descriptor is to the parent, if the clone has been cut off from it. */
  severedName(fd: number): string | null;
}

export const nativeRun = (): NativeRun => loadAddon<NativeRun>();

/** Only the build for Linux has these functions. */
export const hasNativeRun = (): boolean => 'tryFullClone' in nativeRun();
