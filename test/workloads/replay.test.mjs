import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { gzipSync } from 'node:zlib';
import { readHeapGraph, runBench } from 'forkmark';
import { replayWorkload } from '../../dist/workloads/replay.js';
import { collecting } from '../support/heaps.mjs';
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
