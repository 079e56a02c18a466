import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { cleanUpAfterEach, delayNextMark, onLinux, openHeap } from '../support/heaps.mjs';

/** A thread's name and the cores that it may use, or null if it has ended. */
function threadOf(pid, tid) {
  try {
    const status = readFileSync(`/proc/${pid}/task/${tid}/status`, 'utf8');
    const mask = BigInt(`0x${/Cpus_allowed:\s+(\S+)/.exec(status)[1].replaceAll(',', '')}`);
    return { name: /Name:\s+(.*)/.exec(status)[1], mask };
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return null;
    throw error;
  }
}

const coresIn = (mask) => mask.toString(2).replaceAll('0', '').length;

/** Waits until a process has so many marking threads, and returns their masks. */
async function markerMasks(pid, count) {
  for (const deadlineMs = Date.now() + 20_000; Date.now() < deadlineMs; await sleep(1)) {
    const masks = readdirSync(`/proc/${pid}/task`)
      .map((tid) => threadOf(pid, tid))
      .filter((thread) => /^forkmark-(mark|clone)$/.test(thread?.name))
      .map(({ mask }) => mask);
    if (masks.length === count) return masks;
  }
  assert.fail(`Process ${pid} never had ${count} marking threads.`);
}

(onLinux ? describe : describe.skip)("a marker's cores", () => {
  cleanUpAfterEach();

  const mutatorMask = () => threadOf(process.pid, process.pid).mask;

  for (const collector of ['fork', 'remap', 'copy', 'barrier']) {
    it(`under ${collector} lack the mutator's only while each thread still has one`, async () => {
      const all = mutatorMask();
      const cores = coresIn(all);
      const counts = [1, 2, cores - 1, cores, cores + 1].filter((n) => n >= 1 && n <= 8);
      for (const markThreads of new Set(counts)) {
        const heap = openHeap({ collector, markThreads });
        await heap.collect();
        delayNextMark(60_000);
        heap.collect().catch(() => {});
        const pid = heap.stats().clonePid ?? process.pid;
        for (const mask of await markerMasks(pid, markThreads)) {
          assert.equal(mask & ~all, 0n);
          assert.equal(coresIn(mask), markThreads < cores ? cores - 1 : cores);
        }
        heap.close();
        delayNextMark(0); // A clone used up only its own copy.
      }
      assert.equal(mutatorMask(), all);
    });
  }

  it("in a stop-the-world mark are all of the mutator's", async () => {
    // In a Worker, since the mark keeps its own thread from looking.
    const worker = new Worker(
      `const heap = new (require('forkmark').Heap)({ collector: 'stw', markThreads: 3, auto: false });
       const array = heap.root(heap.arrays.alloc(1e6)).ref;
       for (let i = 0; i < 1e6; i++) heap.arrays.set(array, i, heap.arrays.alloc(1));
       for (;;) heap.collectSync();`,
      { eval: true },
    );
    try {
      const masks = await Promise.race([markerMasks(process.pid, 2), once(worker, 'exit')]);
      assert.deepEqual(masks, [mutatorMask(), mutatorMask()]);
    } finally {
      await worker.terminate();
    }
  });
});
