import { describe } from '../../base/describe.js';
import { ForkmarkError } from '../../base/errors.js';

/** A file that is not trace-event JSON, or has an event that breaks the format. */
export class BrokenTraceError extends ForkmarkError {
  constructor(message: string, options?: ErrorOptions) {
    super('ERR_BROKEN_TRACE', message, options);
  }
}

/** A trace script failed to load, or one of its functions threw. */
export class HandlerError extends ForkmarkError {
  constructor(message: string, options?: ErrorOptions) {
    super('ERR_HANDLER_FAILED', message, options);
  }
}

/** What the user's code threw, with the part of the stack that is the user's. */
export function reportOf(thrown: unknown): string {
  if (!(thrown instanceof Error)) return describe(thrown);
  const lines = (thrown.stack ?? String(thrown)).split('\n');
  const firstOurs = lines.findIndex((line) => line.includes(__dirname));
  return lines
    .slice(0, firstOurs < 0 ? undefined : firstOurs)
    .filter((line) => !/^\s+at .*node:internal/.test(line))
    .join('\n');
}
