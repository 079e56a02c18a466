/** The base of every error that forkmark throws. `code` is stable; the message may improve. */
export class ForkmarkError extends Error {
  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.name = new.target.name;
  }
}

/** A bad option, size, name or value. The command line exits with status 2 for it. */
export class InvalidArgumentError extends ForkmarkError {
  constructor(message: string, options?: ErrorOptions) {
    super('ERR_INVALID_ARGUMENT', message, options);
  }
}

/** A ref that is NULL, freed, of another shape, or not a ref at all. */
export class InvalidRefError extends ForkmarkError {
  constructor(message: string) {
    super('ERR_INVALID_REF', message);
  }
}

/** An index or a byte range outside its array, byte string or stack. */
export class OutOfRangeError extends ForkmarkError {
  constructor(message: string) {
    super('ERR_OUT_OF_RANGE', message);
  }
}

/** Use of a handle after its `release()`. */
export class ReleasedError extends ForkmarkError {
  constructor(what: string) {
    super('ERR_RELEASED', `This ${what} has been released.`);
  }
}

export class HeapClosedError extends ForkmarkError {
  constructor() {
    super('ERR_HEAP_CLOSED', 'This heap is closed.');
  }
}

/** No room is left inside the limit. The heap is intact, and usable after the next collection. */
export class HeapExhaustedError extends ForkmarkError {
  constructor(message: string) {
    super('ERR_HEAP_EXHAUSTED', message);
  }
}

/** This machine lacks what a collector or another feature needs. */
export class UnsupportedError extends ForkmarkError {
  constructor(message: string, options?: ErrorOptions) {
    super('ERR_UNSUPPORTED', message, options);
  }
}

export class AddonMissingError extends ForkmarkError {
  constructor(message: string, options?: ErrorOptions) {
    super('ERR_ADDON_MISSING', message, options);
  }
}

/** Under `verify`, the marker and the verifier disagreed. Nothing was freed. */
export class VerificationError extends ForkmarkError {
  constructor(message: string) {
    super('ERR_VERIFICATION', message);
  }
}

/** A heap's policy threw, or gave an answer that makes no sense. The heap is intact. */
export class PolicyError extends ForkmarkError {
  constructor(message: string, options?: ErrorOptions) {
    super('ERR_POLICY', message, options);
  }
}

/** Text that breaks its format. A reader catches it, and throws an error that names the file. */
export class FormatError extends Error {
  /** The text ends too early, and is sound as far as it was checked. */
  readonly truncated: boolean;

  constructor(message: string, { truncated = false } = {}) {
    super(message);
    this.truncated = truncated;
  }
}

/** Node names no file when a read or a write fails, and a draft's name would mislead. */
export function fileError(action: string, cause: unknown): ForkmarkError {
  const { code = 'ERR_FILE' } = cause as NodeJS.ErrnoException;
  return new ForkmarkError(code, `Cannot ${action}: ${messageOf(cause)}.`, { cause });
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** For calls on processes and files that may be gone, where that is no fault. */
export function orElse<Value>(fallback: Value, call: () => Value): Value {
  try {
    return call();
  } catch {
    return fallback;
  }
}
