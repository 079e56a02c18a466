import { loadAddon } from './addon.js';

/** Only the build for Linux has these functions. */
export interface NativeProgram {
  /** Replaces this process, which keeps only these descriptors. Returns errno if it cannot. */
  execProgram(command: readonly string[], environment: string[], descriptors: number[]): number;
  /** Whether the file is set-id or has capabilities, so that the loader may ignore LD_PRELOAD. */
  gainsPrivilege(path: string): boolean;
  /**
   * Node has no name for a real-time signal, and reports a death by one as status 0. After this
   * call, that child's status is 128 plus the signal's number, as a shell gives it.
   */
  reportNamelessSignals?(pid: number): void;
}

export const nativeProgram = (): NativeProgram => loadAddon<NativeProgram>();
