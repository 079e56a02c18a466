// Harness: one-build
import assert from 'node:assert/strict';
import { createRandom } from '../../../dist/base/random.js';
import { estimateGain } from '../../../dist/profile/causal/estimate.js';

const samples = (...times) => times.map((timeNs, round) => ({ round, timeNs, visits: 1 }));

describe('estimateGain', () => {
  it('pools time and visits, so that a long experiment weighs more', () => {
    const faster = [
      { round: 0, timeNs: 10, visits: 1 },
      { round: 1, timeNs: 40, visits: 9 },
    ];
    assert.equal(estimateGain(samples(10, 10), [faster]).value, 0.5);
  });

  it('has no interval until every experiment has been repeated', () => {
    assert.equal(estimateGain(samples(10, 11), [samples(5)]).margin, null);
    assert.equal(estimateGain(samples(10), [samples(5, 6)]).margin, null);
  });

  it('is not widened by a slow spell that hits the baseline too', () => {
    const { value, margin } = estimateGain(samples(10, 30, 20), [samples(5, 15, 10)]);
    assert.deepEqual([value, margin], [0.5, 0]);
  });

  it('covers the true gain about 95 times in 100', () => {
    const random = createRandom(1);
    const noisy = (mean) =>
      samples(
        ...Array.from({ length: 5 }, () => mean + 10 * (random() + random() + random() - 1.5)),
      );
    const estimates = Array.from({ length: 1000 }, () =>
      estimateGain(noisy(100), [noisy(90), noisy(70)]),
    );
    const covered = estimates.filter(({ value, margin }) => Math.abs(value - 0.2) <= margin).length;
    assert.ok(covered > 925 && covered < 975, `${covered} of 1000`);
  });
});
