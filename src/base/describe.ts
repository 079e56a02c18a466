import { inspect } from 'node:util';

/** A user's value as it should appear in an error message: quoted, short and on one line. */
export function describe(value: unknown): string {
  return inspect(value, {
    depth: 0,
    maxStringLength: 80,
    maxArrayLength: 4,
    breakLength: Infinity,
  });
}
