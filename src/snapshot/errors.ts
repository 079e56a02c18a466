import { ForkmarkError } from '../base/errors.js';

export type SnapshotErrorCode =
  /** The OS would not make the clone. */
  | 'ERR_CAPTURE_FAILED'
  /** A buffer or heap that the capture was not given. */
  | 'ERR_NOT_CAPTURED'
  | 'ERR_DETACHED'
  /** The clone has died or stopped, and the frozen bytes are lost. */
  | 'ERR_CLONE_LOST'
  /** `writeHeapSnapshot` wrote no file. */
  | 'ERR_HEAP_SNAPSHOT_FAILED'
  /** The clone of a `run` crashed, or its function called `process.exit`. */
  | 'ERR_RUN_DIED'
  | 'ERR_RUN_TIMEOUT'
  /** Its function waits for something that will never happen. */
  | 'ERR_RUN_STUCK'
  /** Its function used what cannot work in a clone, or returned what cannot leave one. */
  | 'ERR_RUN_UNSUPPORTED';

export class SnapshotError extends ForkmarkError {
  declare readonly code: SnapshotErrorCode;

  constructor(code: SnapshotErrorCode, message: string, options?: ErrorOptions) {
    super(code, message, options);
  }
}
