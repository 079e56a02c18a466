import { distance } from 'fastest-levenshtein';
import { describe } from './describe.js';
import { InvalidArgumentError } from './errors.js';

/** The known name that `given` is most likely a misspelling of. */
export function nearestName(given: string, known: readonly string[]): string | undefined {
  let nearest: string | undefined;
  let fewestEdits = Math.max(2, Math.floor(given.length / 3)) + 1;
  for (const name of known) {
    const edits = distance(given.toLowerCase(), name.toLowerCase());
    if (edits < fewestEdits) [nearest, fewestEdits] = [name, edits];
  }
  return nearest;
}

function unknownName(what: string, given: unknown, known: readonly string[]): InvalidArgumentError {
  const nearest = typeof given === 'string' ? nearestName(given, known) : undefined;
  const hint = nearest === undefined ? '' : ` Did you mean '${nearest}'?`;
  return new InvalidArgumentError(
    `Unknown ${what} ${describe(given)}.${hint} Choose from: ${known.join(', ')}.`,
  );
}

/** Finds `given` among `known` in any letter case, or throws with a suggestion. */
export function matchName<Name extends string>(
  what: string,
  given: unknown,
  known: readonly Name[],
): Name {
  const wanted = typeof given === 'string' ? given.trim().toLowerCase() : undefined;
  const match = known.find((name) => name.toLowerCase() === wanted);
  if (match === undefined) throw unknownName(what, given, known);
  return match;
}

/** Throws unless `options` is an object whose keys are all in `known`. */
export function checkOptionNames(owner: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new InvalidArgumentError(`${owner} takes an options object, not ${describe(options)}.`);
  }
  for (const key of Object.keys(options)) {
    if (!known.includes(key)) throw unknownName(`${owner} option`, key, known);
  }
}
