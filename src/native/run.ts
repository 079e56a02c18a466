import type { AddressInfo } from 'node:net';
import { loadAddon } from './addon.js';
import type { HeapHandle } from './heap.js';
import type { CloneHandle } from './snapshot.js';

/** Either `forked` or `refused` is called, once. */
export interface CloneHooks {
  /** The parent has no thread that the clone could wait for, so no long wait is a stall. */
  readonly ownsAllThreads?: true;
  /** Just before the fork: the heaps that the clone will use. */
  prepare(): HeapHandle[];
  /**
   * Null while V8's background threads are at work. `fd` is a socket to the clone, which the caller
   * must close before it lets go of the handle.
   */
  forked(clone: CloneHandle | null, fd: number): void;
  refused(reason: string): void;

  /** In the clone, before its event loop runs. What it throws is the reason why there is no clone. */
  start(pid: number, fd: number): void;
  /** In the clone, whenever its loop has nothing left to wait for, with whether it had at first. */
  ranDry(hadWork: boolean): void;
}

/** What a descriptor is to the parent. Only an Internet socket has addresses. */
export interface SeveredDescriptor {
  readonly local: AddressInfo | null;
  readonly peer: AddressInfo | null;
}

/** What a clone's event loop is waiting for, apart from timers. */
export interface PendingWork {
  /** Work for libuv's pool, and connections being made. */
  readonly requests: number;
  /** A handle has been closed, and its callback is still to come. */
  readonly isClosing: boolean;
  /** Connections, pipes and child processes. */
  readonly hasPeers: boolean;
  /** V8 is compiling WebAssembly. */
  readonly isCompiling: boolean;
  /** An event is ready, or a port or an addon waits for one that a thread may yet send. */
  readonly hasMessages: boolean;
  /** A server, a watcher or a peer that keeps no loop alive could still bring an event. */
  readonly mayHear: boolean;
}

export interface NativeRun {
  /** Tries, at the end of this turn of the event loop, to make a clone that has a loop of its own. */
  tryFullClone(hooks: CloneHooks, impatient: boolean): void;

  // The rest is for a clone. The first two block, and end it if the parent has gone.
  sendToParent(header: Uint8Array, body: Uint8Array): void;
  /** Fills `answer`. */
  receiveFromParent(answer: Uint8Array): void;
  /** Null unless the clone has been cut off from the descriptor. */
  severedDescriptor(fd: number): SeveredDescriptor | null;
  pendingWork(): PendingWork;
  /** Moves every clock ahead, that of the timers too. */
  skipTime(ms: number): void;
  /** Lets look-ups start although the parent's were in flight. It may hang for one of their locks. */
  recoverLookUps(): void;
  /** For the context in which the object was made, and for every older one. */
  reseedMathRandom(object: object): void;
}

export const nativeRun = (): NativeRun => loadAddon<NativeRun>();

/** Only the build for Linux has these functions. */
export const hasNativeRun = (): boolean => 'tryFullClone' in nativeRun();
