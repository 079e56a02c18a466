import { capture } from './capture.js';
import { writeHeapSnapshot } from './heap-snapshot.js';
import { run } from './run/run.js';

export type { CaptureOptions } from './capture.js';
export { SnapshotError, type SnapshotErrorCode } from './errors.js';
export type { ByteRange } from './frozen.js';
export type { HeapSnapshotOptions } from './heap-snapshot-options.js';
export type { Capturable, WasmMemory, WasmRange } from './region.js';
export type { RunOptions } from './run/run.js';
export type { Snapshot } from './snapshot.js';

export const snapshot = Object.freeze({ capture, run, writeHeapSnapshot });
