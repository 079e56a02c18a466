import assert from 'node:assert/strict';
import { criticalT, estimate, median } from '../../../dist/bench/statistics/statistics.js';

describe('statistics', () => {
  it("matches the printed table of Student's t", () => {
    const table = [
      [0.95, 1, 12.706],
      [0.95, 2, 4.303],
      [0.95, 5, 2.571],
      [0.99, 4, 4.604],
      [0.99, 30, 2.75],
    ];
    for (const [confidence, degrees, t] of table) {
      assert.equal(Number(criticalT(confidence, degrees).toFixed(3)), t);
    }
  });

  it('takes medians of odd and even counts', () => {
    assert.deepEqual([median([10, 2, 3]), median([10, 2, 3, 4])], [3, 3.5]);
  });

  it('gives an interval around the geometric mean, and none from one trial', () => {
    const [low, high] = estimate([10 / Math.E, 10, 10 * Math.E]).interval;
    assert.equal(Math.sqrt(low * high).toFixed(6), '10.000000');
    assert.equal(Math.log(high / 10).toFixed(3), (4.303 / Math.sqrt(3)).toFixed(3));
    assert.equal(estimate([10]).interval, null);
  });
});
