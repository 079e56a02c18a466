// Harness: long
import { GIVE_UP_MS, runModel } from '../model/run.mjs';
import { CELLS, HALF_OF_CELLS } from '../model/scenarios.mjs';

const { FORKMARK_MODEL_HALF, FORKMARK_MODEL_RUNS, FORKMARK_MODEL_SEED } = process.env;

describe('the heap against a plain JavaScript graph', function () {
  this.timeout(1.5 * GIVE_UP_MS);
  // No two runs share a seed.
  let nextSeed = Number(FORKMARK_MODEL_SEED ?? 1);
  for (const cell of FORKMARK_MODEL_HALF ? HALF_OF_CELLS : CELLS) {
    const { scenario, collector, layout } = cell;
    for (let run = 0; run < Number(FORKMARK_MODEL_RUNS ?? 1); run++) {
      const seed = nextSeed++;
      it(`agrees under ${collector}: ${scenario}, ${layout}, seed ${seed}`, () =>
        runModel({ ...cell, seed }));
    }
  }
});
