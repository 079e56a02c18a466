import { loadAddon } from './addon.js';

export interface NativeSystem {
  /** The OS's id of the calling thread. */
  threadId(): number;
  threadCpuNs(): number;
  /** Page faults so far: this thread's on Linux, elsewhere the whole process's. */
  pageFaults(): number;
  /** Makes the next `count` uses of an OS call fail. False outside the test build. */
  armFault(call: string, code: number, count: number): boolean;
}

export const nativeSystem = (): NativeSystem => loadAddon<NativeSystem>();
