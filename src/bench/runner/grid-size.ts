import { InvalidArgumentError } from '../../base/errors.js';
import { formatNumber, plural } from '../../formats/numbers.js';
import type { Settings } from './options.js';

const MOST_CELLS = 1000;
/** The results are rewritten after each trial, so their cost grows with the square of this. */
const MOST_TRIALS = 10_000;
const DAY_SECONDS = 86_400;

/** Multiplies the lengths of a grid's lists, and refuses it before any of its cells is made. */
export function checkCellCount(lengths: readonly number[]): void {
  const cells = lengths.reduce((product, length) => product * length, 1);
  if (cells <= MOST_CELLS) return;
  throw new InvalidArgumentError(
    `The lists make ${formatNumber(cells)} combinations, and a grid holds at most ` +
      `${formatNumber(MOST_CELLS)}. Shorten them.`,
  );
}

/** Refuses a grid that would never end. Each cell gives the least time that one trial can take. */
export function checkGridLength(
  cells: readonly { readonly contestants: number; readonly leastSeconds: number }[],
  { trials: rounds, seeds, shard }: Settings,
): void {
  let [trials, seconds] = [0, 0];
  for (const { contestants, leastSeconds } of cells) {
    const own = (contestants * rounds * seeds.length) / (shard?.count ?? 1);
    trials += own;
    seconds += own * leastSeconds;
  }
  if (trials > MOST_TRIALS) {
    throw new InvalidArgumentError(
      `The grid has ${plural(trials, 'trial')}, and one run does at most ` +
        `${formatNumber(MOST_TRIALS)}. Shorten its lists, lower --trials, or split it with --shard.`,
    );
  }
  if (seconds <= DAY_SECONDS) return;
  throw new InvalidArgumentError(
    `The grid would take at least ${plural(Math.floor(seconds / DAY_SECONDS), 'day')}. ` +
      'Ask for fewer or shorter trials, or split it with --shard.',
  );
}
