import { ForkmarkError } from '../base/errors.js';

/** A heap file that is truncated, of another format or inconsistent. */
export class HeapFileError extends ForkmarkError {
  constructor(message: string, options?: ErrorOptions) {
    super('ERR_HEAP_FILE', message, options);
  }
}
