import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';

export function checkFunction(owner: string, fn: unknown): void {
  if (typeof fn === 'function') return;
  throw new InvalidArgumentError(`${owner} takes a function to run, not ${describe(fn)}.`);
}
