// Reads numbers, times and lists as people type them.
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { formatNumber } from '../../formats/numbers.js';

const NUMBER_TEXT = /^([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)$/;
/** Matches one number with commas between its thousands, and any unit after it. */
const GROUPED = /^\s*[1-9]\d{0,2}(,\d{3})+(\.\d+)?\s*[a-z]*\s*$/i;

const COUNT_UNITS = new Map(Object.entries({ '': 1, x: 1, k: 1e3, m: 1e6 }));
const TIME_UNITS = new Map(
  Object.entries({
    ms: 0.001,
    ' s sec secs second seconds': 1,
    'm min mins minute minutes': 60,
    'h hr hour hours': 3600,
  }).flatMap(([names, seconds]) => names.split(' ').map((name) => [name, seconds] as const)),
);

const ungrouped = (text: string) => (GROUPED.test(text) ? text.replaceAll(',', '') : text);

/** Counts are decimal, unlike sizes: `50k` is 50,000. */
export function readNumber(
  what: string,
  wanted: string,
  given: unknown,
  fits: (n: number) => boolean,
  units: ReadonlyMap<string, number> = COUNT_UNITS,
) {
  const match = NUMBER_TEXT.exec(ungrouped(String(given)).trim().toLowerCase().replaceAll('_', ''));
  const value = match ? Number(match[1]) * (units.get(match[2]) ?? Number.NaN) : Number.NaN;
  if (Number.isFinite(value) && fits(value)) return value;
  throw new InvalidArgumentError(`The ${what} must be ${wanted}, not ${describe(given)}.`);
}

export function readWhole(what: string, given: unknown, least = 1, most?: number): number {
  const wanted = `a whole number from ${least}${most === undefined ? ' up' : ` to ${most}`}`;
  const fits = (n: number) => Number.isSafeInteger(n) && n >= least && n <= (most ?? n);
  return readNumber(what, wanted, given, fits);
}

/** In a time, `m` is minutes, and a bare number is seconds. */
export function readSeconds(what: string, given: unknown, least: number, most: number): number {
  const wanted = `from ${least} to ${formatNumber(most)} seconds, written as 30, 30s or 2m`;
  return readNumber(what, wanted, given, (s) => s >= least && s <= most, TIME_UNITS);
}

/** No item of a list is written `000` or `050`, so such a group belongs to the number before it. */
const PADDED_GROUP = /\d,0\d\d(?!\d)/;

const ambiguity = (what: string, text: string) =>
  `In the ${what}, ${describe(text.trim())} could be one number or a list. Write a number ` +
  'without commas, or put a space after each comma of a list.';

export const refuseAmbiguous = (what: string, text: string): never => {
  throw new InvalidArgumentError(ambiguity(what, text));
};

/** Splits at commas, except those that can only be between thousands. */
export function items(what: string, list: unknown): unknown[] {
  const splitRun = (run: string): string[] => {
    if (!PADDED_GROUP.test(run)) return run.split(',').map((item) => item.trim());
    return GROUPED.test(run) ? [ungrouped(run).trim()] : refuseAmbiguous(what, run);
  };
  const split = typeof list === 'string' ? list.split(/,\s+/).flatMap(splitRun) : [list];
  const all = (Array.isArray(list) ? list : split).filter((item) => item !== '');
  if (all.length === 0) throw new InvalidArgumentError(`The list of ${what} is empty.`);
  return all;
}

export function distinct<Value>(
  what: string,
  list: unknown,
  read: (item: unknown) => Value,
): Value[] {
  const values = items(what, list).map((item) => read(item));
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}

/** Finds the parts of a list, such as `100,200`, that are as good a number as they are a list. */
export const doubtfulRuns = (list: unknown): string[] =>
  typeof list === 'string'
    ? list.split(/,\s+/).filter((run) => GROUPED.test(run) && !PADDED_GROUP.test(run))
    : [];

export const warnOfDoubts = (what: string, list: unknown): string[] =>
  doubtfulRuns(list).map((run) => `${ambiguity(what, run)} It ran as a list.`);

/** Writes a list so that it cannot be taken for one number. */
export const spellList = (values: readonly unknown[]): string =>
  values.join(GROUPED.test(values.join()) ? ', ' : ',');
