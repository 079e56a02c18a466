import { isBaseline, runsCycles } from '../results/roles.js';
import type { Contestant } from '../trial/protocol.js';
import type { GridPoint } from './grid.js';
import type { Settings } from './options.js';

/** A trial that is still to run. */
export interface Entry {
  readonly contestant: Contestant;
  readonly point: GridPoint;
  readonly round: number;
  readonly seed: number;
}

/** The first trial makes the plan. The baseline goes first, since a plan gives it the fewest cycles. */
function planningRank(contestant: Contestant): number {
  if (isBaseline(contestant)) return 0;
  return runsCycles(contestant) ? 1 : 2;
}

/**
 * A round is one trial of each contestant of a cell. Rounds are dealt to shards whole, so every
 * machine runs every contestant. The order turns from round to round, so that drift favours none.
 */
export function takeTurns<Some>(
  order: readonly Some[],
  place: number,
  { trials, shard }: Pick<Settings, 'trials' | 'shard'>,
) {
  const { index, count } = shard ?? { index: 1, count: 1 };
  return Array.from({ length: trials }, (_, earlier) => earlier + 1)
    .filter((round) => (place * trials + round - 1) % count === index - 1)
    .flatMap((round, turn) =>
      order.map((_, i) => ({ contestant: order[(i + turn) % order.length], round })),
    );
}

/** Seeds take turns from round to round too. */
export function schedule(points: readonly GridPoint[], settings: Settings): Entry[] {
  const { seeds, shard } = settings;
  const rounds = { trials: settings.trials * seeds.length, shard };
  return points.flatMap((point, place) => {
    const order = point.contestants.toSorted((a, b) => planningRank(a) - planningRank(b));
    return takeTurns(order, place, rounds).map((turn) => ({
      ...turn,
      point,
      seed: seeds[(turn.round - 1) % seeds.length],
    }));
  });
}
