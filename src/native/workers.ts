import { loadAddon } from './addon.js';

/** What lets a clone stand in for a child process. They exist where `hasNativeRun()`. */
export interface NativeWorkers {
  openSocketPair(): [number, number];
  /** Sends copies of them over a local socket, unless its other end has gone. */
  sendDescriptors(socket: number, descriptors: readonly number[]): void;
  /** Blocks until the next batch comes. */
  receiveDescriptors(socket: number): number[];
  /** Gives them the numbers 0, 1, 2 and so on. Each must be higher than those. */
  adoptDescriptors(descriptors: readonly number[]): void;
  /** How a child has ended, if it has, without reaping it. `signal` is 0 for an exit. */
  peekEnding(pid: number): { status: number; signal: number } | null;
  /** Lets this process's clones exit as Node does, up to where it would join its threads. */
  skipTeardownAtExit(): void;
}

export const nativeWorkers = (): NativeWorkers => loadAddon<NativeWorkers>();
