import { capture } from './capture.js';
import { writeHeapSnapshot } from './heap-snapshot.js';

export type { CaptureOptions } from './capture.js';
export { SnapshotError, type SnapshotErrorCode } from './errors.js';
export type { ByteRange } from './frozen.js';
export type { HeapSnapshotOptions } from './heap-snapshot-options.js';
export type { Capturable, WasmMemory, WasmRange } from './region.js';
export type { Snapshot } from './snapshot.js';

export const snapshot = Object.freeze({ capture, writeHeapSnapshot });
