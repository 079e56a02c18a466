import { createRandom, type Random } from '../../base/random.js';

export function shuffled<Item>(items: readonly Item[], random: Random): Item[] {
  return items
    .map((item) => ({ item, place: random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);
}

/** Every gain is measured against the baseline, so among several speed-ups it is run twice. */
export const withBaselines = (percents: readonly number[]): number[] =>
  percents.length > 2 ? [0, 0, ...percents] : [0, ...percents];

/**
 * Every candidate at every speed-up, in random order. A candidate's experiments stay together, so
 * that a program whose pace drifts is compared with a recent baseline.
 */
export function planRound(candidates: number, percents: readonly number[], seed: number) {
  const random = createRandom(seed);
  const ids = Array.from({ length: candidates }, (_, id) => id);
  return shuffled(ids, random).flatMap((id) =>
    shuffled(withBaselines(percents), random).map((percent) => ({ id, percent })),
  );
}
