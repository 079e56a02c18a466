import { loadAddon } from './addon.js';

export interface NativeSystem {
  /** The OS's id of the calling thread. */
  threadId(): number;
  threadCpuNs(): number;
  /** Page faults so far: this thread's on Linux, elsewhere the whole process's. */
  pageFaults(): number;
}

export const nativeSystem = (): NativeSystem => loadAddon<NativeSystem>();
