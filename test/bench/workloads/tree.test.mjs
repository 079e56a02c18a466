import assert from 'node:assert/strict';
import { defineWorkload } from 'forkmark';
import { createRandom } from '../../../dist/base/random.js';
import { shuffledTree, tree } from '../../../dist/bench/workloads/tree.js';
import { inOrder, shuffled } from '../../../dist/bench/workloads/tree-layout.js';
import { checksumOnV8, drive } from './drive.mjs';

const expected = ({ liveBytes, operations, seed = 1 }) =>
  tree.expectedChecksum({ liveBytes, operations, random: createRandom(seed) });

describe('the tree workload', () => {
  for (const workload of [tree, shuffledTree]) {
    // The second size leaves the lowest level partly filled.
    for (const liveBytes of [512 * 1024, 777 * 1024]) {
      it(`${workload.name} keeps ${liveBytes} bytes live, and matches its model`, async () => {
        const trial = { liveBytes, operations: 3000 };
        const run = await drive(workload, trial, { verify: true });
        assert.ok(run.cycles >= 2);
        assert.equal(run.liveObjects, liveBytes / 32 - 1);
        assert.equal(run.allocatedBytes, (run.liveObjects + 31 * trial.operations) * 32);
        assert.equal(run.checksum, expected(trial));
        assert.equal(checksumOnV8(workload, trial), run.checksum);
      });
    }
  }

  it('has a checksum that one operation, or the seed, changes', () => {
    const trials = [{ operations: 99 }, { operations: 100 }, { operations: 100, seed: 2 }];
    const checksums = trials.map((trial) => expected({ liveBytes: 65_536, ...trial }));
    assert.equal(new Set(checksums).size, 3);
  });

  it('puts a left child next to its parent in order, and almost never when shuffled', () => {
    const adjacentShare = (layout) => {
      let [created, adjacent] = [0, 0];
      const link = (parent, left) => {
        if (left === parent + 1) adjacent++;
      };
      layout({ create: () => created++, link, list: () => [] }, 4095);
      return adjacent / 2047;
    };
    assert.equal(adjacentShare(inOrder), 1);
    assert.ok(adjacentShare(shuffled) < 0.01);
  });
});

describe('random', () => {
  const draw = (seed) => Array.from({ length: 4 }, createRandom(seed));

  it('repeats for a seed, and differs between seeds', () => {
    assert.deepEqual(draw(7), draw(7));
    assert.equal(new Set([0, 1, 2, 2 ** 32].flatMap(draw)).size, 16);
  });

  it('spreads integers evenly', () => {
    const random = createRandom(1);
    const counts = new Array(10).fill(0);
    for (let i = 0; i < 100_000; i++) counts[random.int(10)]++;
    assert.ok(counts.length === 10 && counts.every((count) => Math.abs(count - 10_000) < 400));
  });
});

describe('defineWorkload', () => {
  const setup = () => {};
  for (const [workload, message] of [
    [{}, /setup must be a function, not undefined/],
    [{ setup, setupv8: setup }, /Did you mean 'setupV8'/],
    [{ setup, defaultLive: 'big' }, /defaultLive must be a number of bytes/],
    [{ setup, parameters: { depth: 3 } }, /'depth' of the workload must be an object such as/],
    [setup, /takes an options object/],
  ]) {
    it(`refuses a mistake with ${message}`, () => {
      assert.throws(() => defineWorkload(workload), { code: 'ERR_INVALID_ARGUMENT', message });
    });
  }
});
