import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { readResults, runBench } from 'forkmark';
import { equaliseMemory, findMinHeap } from '../../../dist/bench/runner/limit-search.js';
import { thrashingGuard } from '../../../dist/bench/trial/thrashing.js';
import { distinct, MiB, scratchFolder } from '../../support/results.mjs';

const FULL = { failure: { code: 'ERR_HEAP_EXHAUSTED' } };

describe('the search for the smallest heap', () => {
  async function search(needs, { liveBytes = 0, mostBytes = Infinity, failure = FULL } = {}) {
    const tried = [];
    const tryAt = async (limit) =>
      tried.push(limit) && (limit >= needs ? { answer: limit } : failure);
    const outcome = await findMinHeap({ startBytes: 100 * MiB, mostBytes }, tryAt, () => liveBytes);
    return { ...outcome, tried };
  }

  it('ends within 2% or a block of the truth, from above and from below', async () => {
    for (let needs = 70_000; needs < 1600 * MiB; needs *= 1.37) {
      const { answer, tried } = await search(needs);
      assert.ok(answer >= needs && answer <= needs * 1.02 + 32_768, `${answer} for ${needs}`);
      assert.ok(tried.length <= 12);
    }
  });

  it('tries nothing below the live size', async () => {
    const { tried } = await search(42 * MiB, { liveBytes: 40 * MiB });
    assert.ok(Math.min(...tried) > 40 * MiB);
  });

  it('gives up on a leak, and stays inside the machine', async () => {
    const largest = async (options) => Math.max(...(await search(Infinity, options)).tried) / MiB;
    assert.deepEqual([await largest(), await largest({ mostBytes: 500 * MiB })], [1600, 400]);
    assert.equal((await search(Infinity)).failure, FULL.failure);
  });

  it('does not take a crash for a full heap', async () => {
    const failure = { failure: { code: 'ERR_TRIAL_CRASHED' } };
    assert.equal((await search(50 * MiB, { failure })).failure, failure.failure);
  });

  it('ends a try only when cycle after cycle frees next to nothing', () => {
    const guard = thrashingGuard(1000);
    const run = (cycles, freedBytes) => Array.from({ length: cycles }, () => guard({ freedBytes }));
    run(31, 9);
    guard({ freedBytes: 1, trigger: 'nursery' });
    run(1, 9);
    run(31, 9);
    assert.throws(() => run(1, 9), { code: 'ERR_HEAP_EXHAUSTED', message: /32 cycles in a row/ });
  });
});

describe('the search for equal memory', () => {
  const PEAKS = {
    plain: (limit) => 50_000 + limit,
    mirrored: (limit) => 50_000 + 1.6 * limit,
    hungry: (limit) => 150_000 + 2 * limit,
    broken: () => null,
  };

  it('raises every other limit to the peak of the hungriest', async () => {
    const limits = await equaliseMemory(Object.keys(PEAKS), 100_000, async (name, limit) =>
      PEAKS[name](limit),
    );
    assert.deepEqual(Object.fromEntries(limits), {
      plain: 300_000,
      mirrored: 187_500,
      hungry: 100_000,
    });
  });

  it('keeps the best limit so far if a larger one fails', async () => {
    const weigh = async (name, limit) => (limit > 100_000 ? null : PEAKS[name](limit));
    assert.equal((await equaliseMemory(['plain', 'hungry'], 100_000, weigh)).get('plain'), 100_000);
  });
});

describe('limits in a run', function () {
  // Each search starts a process for every try.
  this.timeout(180_000);
  const path = scratchFolder();

  /** Keeps 1 MiB alive whatever it is told, and under `barrier` also 64 MiB outside the heap. */
  function ballast() {
    writeFileSync(
      path('ballast.mjs'),
      `export default { setup({ heap }) {
        const outside = Buffer.alloc(heap.collector === 'barrier' ? 2 ** 26 : 1, 1);
        for (let i = 0; i < 1024; i++) heap.root(heap.arrays.alloc(255));
        return { operation: () => void heap.arrays.alloc(255), checksum: () => outside[0] };
      } };`,
    );
    return { workloads: path('ballast.mjs'), rates: 'max', trials: 1, cycles: 1 };
  }

  it('keeps the trial of the smallest heap, below which the workload fails', async () => {
    const options = { ...ballast(), collectors: 'stw' };
    const json = path('r.json');
    const results = await runBench({ ...options, limits: '2m', minHeap: true, json });
    const [{ limitBytes, search }, ...others] = results.trials;
    assert.deepEqual([search, others, results.failures], ['min-heap', [], []]);
    assert.ok(limitBytes > MiB && limitBytes < 1.25 * MiB, `${limitBytes}`);
    assert.deepEqual(readResults(json), results);
    assert.match(results.command, /--limit 2MiB .*--min-heap$/);

    const { failures } = await runBench({ ...options, limits: MiB - 32_768 });
    assert.equal(failures[0].code, 'ERR_HEAP_EXHAUSTED');
  });

  it('packs the heap alike for all in setup, and says when that is what fails', async () => {
    writeFileSync(
      path('litter.mjs'),
      `export default { setup({ heap }) {
        const kept = heap.root(heap.arrays.alloc(4096)).ref;
        for (let i = 0; i < 4096 * 16; i++) {
          heap.arrays.set(kept, i >> 4, heap.arrays.alloc(63));
          heap.safepoint();
        }
        const { footprintBytes } = heap.stats();
        return { operation() {}, checksum: () => footprintBytes };
      } };`,
    );
    const options = { workloads: path('litter.mjs'), rates: 'max', trials: 1, operations: 9 };
    const { trials, failures } = await runBench({
      ...options,
      collectors: 'stw,barrier',
      limits: '4m,512k',
    });
    assert.deepEqual(distinct(trials, 'checksum').length, 1);
    assert.ok(trials.length === 2 && trials[0].checksum < 2 * MiB, `${trials[0].checksum}`);
    assert.deepEqual(
      failures.map(({ message }) => message.slice(0, 9)),
      ['In setup:', 'In setup:'],
    );
  });

  it('says when it is setup that fits in no smaller heap', async () => {
    writeFileSync(
      path('scaffold.mjs'),
      `export default { setup({ heap }) {
        for (let i = 0; i < 1024; i++) heap.arrays.alloc(255);
        return { operation() {}, checksum: () => 0 };
      } };`,
    );
    const options = { workloads: path('scaffold.mjs'), collectors: 'stw', operations: 9 };
    const { warnings } = await runBench({ ...options, limits: '1100k', minHeap: true });
    assert.match(warnings.join(), /The setup of scaffold\.mjs fits in no smaller heap/);
  });

  it('counts as peak memory no more of the limit than the policy or the run uses', async () => {
    const options = { ...ballast(), limits: '96m' };
    const whole = await runBench({ ...options, collectors: 'stw,stw:proportional:2' });
    const short = await runBench({
      ...options,
      collectors: 'stw',
      cycles: undefined,
      operations: 999,
    });
    const [latest, ...others] = [...whole.trials, ...short.trials].map(
      (t) => t.peakMemoryBytes / MiB,
    );
    assert.ok(
      others.length === 2 && others.every((peak) => peak < latest - 48),
      `${latest} ${others}`,
    );
  });

  it('gives the frugal collector as heap what the hungry one took besides', async () => {
    const options = { ...ballast(), collectors: 'stw,barrier', limits: '16m', equalMemory: true };
    const { trials, failures } = await runBench(options);
    const [stw, barrier] = trials;
    assert.deepEqual([failures, barrier.limitBytes], [[], 16 * MiB]);
    assert.ok(stw.limitBytes > 48 * MiB, `${stw.limitBytes}`);
    assert.equal(stw.operations, barrier.operations);
  });
});
