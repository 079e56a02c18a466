// Harness: long
import assert from 'node:assert/strict';
import { createRandom } from '../../../dist/base/random.js';
import { gcbenchSizes } from '../../../dist/bench/workloads/gcbench.js';
import { NAMED_WORKLOADS } from '../../../dist/bench/workloads/table.js';
import { collecting } from '../../support/heaps.mjs';
import { checksumOnV8, drive } from './drive.mjs';

const KiB = 1024;

/** Enough operations for a cycle or two in 1 MiB (or `live`), and as many as stress can afford. */
const CASES = {
  gcbench: { operations: 5000, stressed: 150, onV8: true },
  splay: { operations: 13, stressed: 2, onV8: true },
  queue: { operations: 4000, stressed: 150, onV8: true },
  cache: { operations: 20_000, stressed: 300, onV8: true },
  graph: { operations: 8000, stressed: 150, onV8: false },
  lisp: { operations: 600, stressed: 1, onV8: false, live: 512 * KiB, light: { length: 2 } },
  'tree-refs': { operations: 4000, stressed: 150, onV8: false },
};

for (const [name, settings] of Object.entries(CASES)) {
  const { operations, stressed, onV8, live = 1024 * KiB, light } = settings;
  describe(`the ${name} workload`, () => {
    const workload = NAMED_WORKLOADS[name];
    const trial = { liveBytes: live, operations };
    let expected;
    before(async () => {
      expected = await drive(workload, trial);
    });

    it('keeps about the live size that it is given', () => {
      const share = expected.liveBytes / trial.liveBytes;
      assert.ok(share > (name === 'gcbench' ? 0.7 : 0.95) && share < 1.05, `${share}`);
    });

    for (const collector of collecting) {
      it(`has the same checksum under ${collector}, verified`, async () => {
        const { checksum, cycles } = await drive(workload, trial, { collector, verify: true });
        assert.equal(checksum, expected.checksum);
        assert.ok(cycles >= 1);
      });
    }

    it('has the same checksum and live size in the split layout', async () => {
      const options = { collector: 'copy', layout: 'split', verify: true };
      const { checksum, liveBytes } = await drive(workload, trial, options);
      assert.deepEqual([checksum, liveBytes], [expected.checksum, expected.liveBytes]);
    });

    if (onV8) {
      it('has the same checksum on plain objects', () => {
        assert.equal(checksumOnV8(workload, trial), expected.checksum);
      });
    }

    const small = { liveBytes: 32 * KiB, operations: stressed, parameters: light };
    it('roots all that it uses', async () => {
      const { checksum, cycles } = await drive(workload, small, { stress: true, verify: true });
      assert.equal(checksum, (await drive(workload, small)).checksum);
      assert.ok(cycles >= stressed);
    });

    it('has a checksum that follows the operations and the seed', async () => {
      const trials = [small, { ...small, operations: stressed + 1 }];
      // Nothing in GCBench is random.
      if (name !== 'gcbench') trials.push({ ...small, seed: 2 });
      const checksums = new Set();
      for (const each of trials) checksums.add((await drive(workload, each)).checksum);
      assert.equal(checksums.size, trials.length);
    });
  });
}

describe('published defaults', () => {
  const atDefault = (workload) =>
    drive(workload, { liveBytes: workload.defaultLive, operations: 1 });

  it('gcbench: depths 18 and 16, and 500,000 doubles', () => {
    assert.deepEqual(gcbenchSizes(NAMED_WORKLOADS.gcbench.defaultLive), {
      stretchDepth: 18,
      maxDepth: 16,
      arrayLength: 500_000,
    });
  });

  it('splay: 8,000 nodes with payloads of depth 5, and 80 changes a run', async () => {
    const { liveObjects, liveBytes, allocatedBytes } = await atDefault(NAMED_WORKLOADS.splay);
    assert.equal(liveObjects, 8000 * (1 + 31 + 32 * 3));
    assert.equal(allocatedBytes, (liveBytes / 8000) * 8080);
  });

  it('queue: 200,000 messages of 1 KiB', async () => {
    const { liveObjects, liveBytes } = await atDefault(NAMED_WORKLOADS.queue);
    assert.equal(liveObjects, 200_000 + 1);
    assert.equal(Math.floor(liveBytes / 200_000), 1024 + 4);
  });
});

describe('the tree-refs workload', () => {
  it('agrees with its model', async () => {
    const trial = { liveBytes: 64 * KiB, operations: 500 };
    const workload = NAMED_WORKLOADS['tree-refs'];
    const expected = workload.expectedChecksum({ ...trial, random: createRandom(1) });
    assert.equal((await drive(workload, trial)).checksum, expected);
  });
});

describe('the lisp workload', () => {
  it('agrees with its model, in rows with notes and without', async () => {
    const trial = { liveBytes: 64 * KiB, operations: 3000, parameters: { length: 2 } };
    const expected = NAMED_WORKLOADS.lisp.expectedChecksum({ ...trial, random: createRandom(1) });
    const { checksum, cycles } = await drive(NAMED_WORKLOADS.lisp, trial);
    assert.equal(checksum, expected);
    assert.ok(cycles >= 1);
  });
});

describe("the graph workload's parameters", () => {
  it('change the writes, and not the allocation', async () => {
    const runs = [];
    for (const parameters of [{ writes: 0 }, { writes: 0.5 }, { writes: 0.5, locality: 1 }]) {
      const trial = { liveBytes: 64 * KiB, operations: 100, parameters };
      runs.push(await drive(NAMED_WORKLOADS.graph, trial));
    }
    assert.equal(new Set(runs.map((run) => run.checksum)).size, 3);
    assert.equal(new Set(runs.map((run) => run.allocatedBytes)).size, 1);
  });
});
