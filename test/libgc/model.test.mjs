// A few seconds of the model test in model/. `npm run test:soak` runs it for long.
// Harness: long
import assert from 'node:assert/strict';
import { FEATURES, passModel } from './model/run.mjs';
import { describeLibgc, fallbacksOf, MODES, markedInClone } from './support/programs.mjs';

const ALL = Object.keys(FEATURES);
const without = (...names) => ALL.filter((name) => !names.includes(name));

/** A clone that the main thread has made ends when that thread does. */
const HINDER_CLONES = [
  'main-thread-exit',
  'kills',
  'refusals',
  'inherited-refusals',
  'opaque-finalizers',
];

const RUNS = [
  { seed: 1, markers: 1, features: without(...HINDER_CLONES, 'finalizers-on-demand') },
  { seed: 2, markers: 16, features: without('refusals', 'opaque-finalizers') },
  { seed: 3, markers: 16, features: without('inherited-refusals', 'main-thread-exit') },
];

describeLibgc("libgc.so.1's model", () => {
  for (const mode of Object.keys(MODES)) {
    it(`agrees with the heap (${mode})`, () => {
      const results = RUNS.map((run) => passModel({ ...run, mode, steps: 6000 }));
      const reached = results.flatMap(({ tallies }) => Object.keys(tallies));
      const promised = Object.values(FEATURES).flat();
      assert.deepEqual(
        promised.filter((name) => !reached.includes(name)),
        [],
      );
      if (mode === 'boehm' || mode === 'stw') return;
      // Nothing in the first run hinders a clone.
      const [{ cycles, story }] = results;
      assert.ok(cycles.some(markedInClone), `No mark was in a clone. ${story}`);
      // A fallback gives the right answer too, and so would hide a clone that crashes.
      assert.deepEqual(fallbacksOf(cycles), [], story);
    });
  }
});
