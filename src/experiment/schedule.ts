import type { Contestant } from './contestants.js';
import type { GridPoint } from './grid.js';
import type { Settings } from './options.js';

/** A trial that is still to run. */
export interface Entry extends Contestant {
  readonly point: GridPoint;
  readonly round: number;
}

/** The first trial makes the plan. `stw` suits best, since it gets the fewest cycles from one. */
function planningRank({ collector }: Contestant): number {
  if (collector === 'stw') return 0;
  return collector === 'v8' || collector === 'none' ? 2 : 1;
}

/**
 * A round is one trial of each contestant of a cell. Rounds are dealt to shards whole, so every
 * machine runs every contestant. The order turns from round to round, so that drift favours none.
 */
export function schedule(points: readonly GridPoint[], { trials, shard }: Settings): Entry[] {
  const { index, count } = shard ?? { index: 1, count: 1 };
  return points.flatMap((point, place) => {
    const order = point.contestants.toSorted((a, b) => planningRank(a) - planningRank(b));
    return Array.from({ length: trials }, (_, earlier) => earlier + 1)
      .filter((round) => (place * trials + round - 1) % count === index - 1)
      .flatMap((round, turn) =>
        order.map((_, i) => ({ ...order[(i + turn) % order.length], point, round })),
      );
  });
}
