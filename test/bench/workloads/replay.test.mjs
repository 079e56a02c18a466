import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { gzipSync } from 'node:zlib';
import { Heap, readHeapGraph, runBench } from 'forkmark';
import { createRandom } from '../../../dist/base/random.js';
import { replayWorkload } from '../../../dist/bench/workloads/replay.js';
import { collecting } from '../../support/heaps.mjs';
import { drive } from './drive.mjs';

const MiB = 1 << 20;

describe('replaying a heap', () => {
  let folder;
  before(() => {
    folder = mkdtempSync(join(tmpdir(), 'forkmark-replay-'));
  });
  after(() => rmSync(folder, { recursive: true }));

  function writeLines(name, objects) {
    const path = join(folder, name);
    writeFileSync(path, objects.map((object) => JSON.stringify(object)).join('\n'));
    return path;
  }

  /** Takes 160 bytes: two roots, a cycle, a loop, a doubled edge, and an unreachable holder. */
  const knot = () =>
    writeLines('knot.jsonl', [
      { id: 1, size: 32, refs: [2, 2, 1], root: true },
      { id: 2, size: 0, refs: [3, 1] },
      { id: 3, size: 96 },
      { id: 4, size: 8, refs: [3], root: true },
      { id: 5, size: 64, refs: [1] },
    ]);

  it('repeats the reachable objects up to the live size', async () => {
    const run = await drive(await replayWorkload(knot()), { liveBytes: 1700, operations: 0 });
    assert.deepEqual([run.liveObjects, run.liveBytes, run.allocatedBytes], [40, 1600, 1600]);
  });

  it('makes garbage, and keeps the graph, under stress', async () => {
    const workload = await replayWorkload(knot());
    const trial = { liveBytes: 480, operations: 50 };
    const run = await drive(workload, trial, { stress: true, verify: true });
    assert.equal(run.liveObjects, 12);
    assert.equal(run.allocatedBytes, 480 + 50 * 2 * 160);
    assert.equal(run.checksum, (await drive(workload, trial)).checksum);
    assert.notEqual(run.checksum, (await drive(workload, { ...trial, seed: 2 })).checksum);
  });

  it('replays alike in the split layout', async () => {
    const workload = await replayWorkload(knot());
    const trial = { liveBytes: 16_000, operations: 5000 };
    const split = await drive(workload, trial, {
      collector: 'copy',
      layout: 'split',
      verify: true,
    });
    const { checksum, liveBytes } = await drive(workload, trial);
    assert.deepEqual([split.checksum, split.liveBytes], [checksum, liveBytes]);
    assert.ok(split.cycles > 0);
  });

  it('makes garbage of a graph that has only large objects', async () => {
    const path = writeLines('large.jsonl', [{ id: 1, size: 20_000, root: true }]);
    const run = await drive(await replayWorkload(path), { liveBytes: MiB, operations: 40 });
    assert.ok(run.cycles > 0);
  });

  describe('with writes and locality', () => {
    const OPERATIONS = 100;
    const chain = () =>
      writeLines(
        'chain.jsonl',
        Array.from({ length: 1000 }, (_, id) => ({
          id,
          size: 16,
          refs: [(id + 1) % 1000],
          root: id === 0,
        })),
      );

    /** For each store to an object older than its operation: its place in the set-up's order, if any. */
    async function observe(writes, locality = 0) {
      const heap = new Heap({ collector: 'none', limit: '16m', auto: false });
      const { arrays } = heap;
      const [alloc, set] = [arrays.alloc, arrays.set].map((method) => method.bind(arrays));
      const born = new Map();
      arrays.alloc = (length) => {
        const ref = alloc(length);
        born.set(ref, born.size);
        return ref;
      };
      const input = { heap, liveBytes: 64_000, random: createRandom(1) };
      const run = (await replayWorkload(chain())).setup({
        ...input,
        parameters: { writes, locality },
      });
      const stores = [];
      for (let i = 0; i < OPERATIONS; i++) {
        const old = born.size;
        arrays.set = (ref, slot, value) => {
          if (born.get(ref) < old) stores.push(born.get(ref));
          set(ref, slot, value);
        };
        run.operation();
      }
      const { allocatedBytes } = heap.stats();
      heap.close();
      return { stores, allocatedBytes, furthest: Math.max(...stores.filter((at) => at < 4000)) };
    }

    it('writes to old objects as often as it is told, and allocates the same', async () => {
      const runs = [await observe(0), await observe(0.25), await observe(1), await observe(10)];
      const [none, few, usual, many] = runs.map(({ stores }) => stores.length);
      assert.deepEqual([none, few, usual], [0, 25, 100]);
      // Now and then an edge belongs to an object that the same operation made.
      assert.ok(many > 990 && many <= 1000, `${many}`);
      assert.equal(new Set(runs.map((run) => run.allocatedBytes)).size, 1);
    });

    it('never writes the share that locality sets aside', async () => {
      for (const [locality, end] of [
        [0, 4000],
        [0.6, 1600],
        [0.95, 200],
      ]) {
        const { furthest } = await observe(20, locality);
        assert.ok(furthest < end + 1 && furthest > 0.9 * end, `${furthest} of ${end}`);
      }
    });

    it('keeps the graph at any setting, and by default does what it always did', async () => {
      const workload = await replayWorkload(knot());
      const trial = { liveBytes: 480, operations: 50 };
      assert.equal((await drive(workload, trial)).checksum, 1131492945);
      for (const parameters of [{ writes: 0 }, { writes: 3.5, locality: 0.5 }, { locality: 1 }]) {
        const run = await drive(workload, { ...trial, parameters }, { stress: true, verify: true });
        assert.equal(run.liveObjects, 12);
      }
    });

    it('says so when there is no edge to write', async () => {
      const workload = await replayWorkload(
        writeLines('leaf.jsonl', [{ id: 1, size: 8, root: true }]),
      );
      const trial = { liveBytes: 480, operations: 1, parameters: { writes: 2 } };
      await assert.rejects(drive(workload, trial), /no edge to write/);
    });
  });

  it('says what one copy needs', async () => {
    const tooSmall = drive(await replayWorkload(knot()), { liveBytes: 100, operations: 0 });
    await assert.rejects(tooSmall, { code: 'ERR_INVALID_ARGUMENT', message: /give 162 B or more/ });
  });

  describe("of Node's own", () => {
    let path;
    let workload;
    before(async () => {
      path = join(folder, 'node.heapsnapshot');
      const script = `require('v8').writeHeapSnapshot(process.argv[1])`;
      execFileSync(process.execPath, ['-e', script, path]);
      workload = await replayWorkload(path);
    });

    it("has the file's reachable nodes, before and after mutation, under every collector", async () => {
      const { reachableNodes } = (await readHeapGraph(path)).summary();
      const trial = { liveBytes: workload.defaultLive, operations: 0 };
      const fresh = await drive(workload, trial);
      assert.ok(Math.abs(fresh.liveBytes / workload.defaultLive - 1) < 0.02);
      const oneCopy = { liveBytes: workload.defaultLive / (fresh.liveObjects / reachableNodes) };
      assert.equal((await drive(workload, { ...trial, ...oneCopy })).liveObjects, reachableNodes);

      const checksums = new Set();
      for (const collector of collecting) {
        const options = { collector, verify: true };
        const run = await drive(workload, { ...oneCopy, operations: 20_000 }, options);
        assert.equal(run.liveObjects, reachableNodes);
        assert.ok(run.cycles > 0);
        checksums.add(run.checksum);
      }
      assert.equal(checksums.size, 1);
    });

    it('is a workload by its file name, gzipped too', async () => {
      writeFileSync(`${path}.gz`, gzipSync(readFileSync(path), { level: 1 }));
      const { trials, failures } = await runBench({
        workloads: [path, `${path}.gz`],
        collectors: 'stw',
        rates: 'max',
        trials: 1,
        operations: 1000,
      });
      assert.deepEqual(failures, []);
      const names = trials.map((trial) => trial.workload);
      assert.deepEqual(names, ['node.heapsnapshot', 'node.heapsnapshot.gz']);
      assert.equal(trials[0].checksum, trials[1].checksum);
    });
  });
});
