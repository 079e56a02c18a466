// The statistics, on simulated trials whose true ratio is known. The seeds are fixed.
import assert from 'node:assert/strict';
import { createRandom } from '../../../dist/base/random.js';
import { compare, trialsToSettle } from '../../../dist/bench/statistics/ratio.js';

const RUNS = 1000;
const THROUGHPUT = { leastRatio: 1.05, decisiveRatio: 1.5 };
const PAUSE = { leastRatio: 1.2, decisiveRatio: 3 };

let random;
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
/** Trials around `centre`, whose logarithms have the standard deviation `noise`. */
const draw = (count, centre, noise) =>
  Array.from({ length: count }, () => centre * Math.exp(noise * normal()));
const shareOf = (happens) => Array.from({ length: RUNS }).filter(happens).length / RUNS;
const differs = ({ side }) => side === 'above' || side === 'below';

describe('comparing trials', () => {
  beforeEach(() => {
    random = createRandom(1);
  });

  it("gives Welch's interval", () => {
    // Logarithms -1, 0, 1 on each side: 4 degrees of freedom, and a standard error of √(2/3).
    const around = (centre) => [centre / Math.E, centre, centre * Math.E];
    const { ratio, interval } = compare(around(20), around(10), PAUSE);
    assert.equal(ratio.toFixed(6), '2.000000');
    assert.equal((Math.log(interval[1] / 2) / Math.sqrt(2 / 3)).toFixed(3), '2.776');
  });

  for (const [counts, noises] of [
    [
      [3, 3],
      [0.1, 0.1],
    ],
    [
      [3, 3],
      [0.8, 0.03],
    ],
    [
      [2, 2],
      [0.3, 0.3],
    ],
    [
      [3, 10],
      [0.5, 0.1],
    ],
    [
      [1, 5],
      [0.2, 0.2],
    ],
    [
      [20, 20],
      [0.1, 0.4],
    ],
  ]) {
    it(`covers the truth about 95 times in 100, with ${counts} trials and noise ${noises}`, () => {
      const covered = shareOf(() => {
        const [own, other] = [draw(counts[0], 7, noises[0]), draw(counts[1], 10, noises[1])];
        const [low, high] = compare(own, other, PAUSE).interval;
        return low <= 0.7 && high >= 0.7;
      });
      assert.ok(covered >= 0.93 && covered <= 0.985, `${covered}`);
    });
  }

  for (const count of [2, 3, 10]) {
    it(`seldom tells equals apart in ${count} trials, even if a stall now and then triples one`, () => {
      for (const stalls of [0, 0.2]) {
        const trials = () => draw(count, 1, 0.3).map((ms) => (random() < stalls ? 3 * ms : ms));
        const wrong = shareOf(() => differs(compare(trials(), trials(), PAUSE)));
        assert.ok(wrong <= 0.065, `${wrong}`);
      }
    });

    it(`seldom calls a real difference a tie in ${count} trials, whatever the noise`, () => {
      for (const noise of [0.01, 0.05, 0.5]) {
        const run = () => compare(draw(count, 1.06, noise), draw(count, 1, noise), THROUGHPUT);
        const wrong = shareOf(() => run().side === 'tie');
        assert.ok(wrong <= 0.025, `${wrong}`);
      }
    });
  }

  for (const [what, truth, noise, margins, side] of [
    ['steady equals', 1, 0.005, THROUGHPUT, 'tie'],
    ['noisy equals', 1, 0.3, THROUGHPUT, 'inconclusive'],
    ['a steady 2%', 1.02, 0.003, THROUGHPUT, 'tie'],
    ['a steady 25%', 0.75, 0.03, THROUGHPUT, 'below'],
    ['a noisy 10%', 1.1, 0.3, THROUGHPUT, 'inconclusive'],
    ['a wild ninetyfold', 1 / 90, 0.8, PAUSE, 'below'],
  ]) {
    it(`calls ${what} ${side} in three trials`, () => {
      const run = () => compare(draw(3, truth, noise), draw(3, 1, noise), margins);
      const right = shareOf(() => run().side === side);
      assert.ok(right >= 0.93, `${right}`);
    });
  }

  it('takes a wide gap for a difference where the interval cannot tell, and nothing for a tie', () => {
    const wild = compare([1, 2, 30], [100, 100, 101], PAUSE);
    assert.deepEqual([wild.side, wild.gap, wild.interval[1] > 1], ['below', 0.3, true]);
    const single = (value) => compare([value], [100], PAUSE).side;
    assert.deepEqual([100, 250, 300].map(single), ['inconclusive', 'inconclusive', 'above']);
    assert.equal(compare([1], [1], PAUSE).interval, null);
  });

  for (const [truth, noise] of [
    [1.15, 0.1],
    [1, 0.03],
  ]) {
    it(`asks for enough trials to settle a ratio of ${truth} under noise ${noise}`, () => {
      const outcomes = Array.from({ length: RUNS / 4 }).flatMap(() => {
        const [own, other] = [draw(3, truth, noise), draw(3, 1, noise)];
        if (compare(own, other, THROUGHPUT).side !== 'inconclusive') return [];
        const count = trialsToSettle(own, other, THROUGHPUT);
        if (count === null) return [];
        return compare(draw(count, truth, noise), draw(count, 1, noise), THROUGHPUT).side;
      });
      const settled = outcomes.filter((side) => side !== 'inconclusive').length;
      assert.ok(
        outcomes.length > 100 && settled >= 0.75 * outcomes.length,
        `${settled}/${outcomes.length}`,
      );
    });
  }

  it('asks for no number where none is likely to do', () => {
    assert.equal(trialsToSettle([50, 100, 200], [200, 100, 50], THROUGHPUT), null);
  });
});
