import { runModel } from '../model/run.mjs';
import { SCENARIOS } from '../model/scenarios.mjs';

const SEEDS = Number(process.env.FORKMARK_MODEL_RUNS ?? 3);
const FIRST_SEED = Number(process.env.FORKMARK_MODEL_SEED ?? 1);

describe('the heap against a plain JavaScript graph', () => {
  for (const [scenario, { collectors }] of Object.entries(SCENARIOS)) {
    for (const collector of collectors) {
      for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
        it(`agrees under ${collector}: ${scenario}, seed ${seed}`, () =>
          runModel({ scenario, collector, seed }));
      }
    }
  }
});
