// Harness: pss-stand-in
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { snapshot } from 'forkmark';
import {
  armFault,
  cleanUpAfterEach,
  delayNextMark,
  has,
  links,
  onLinux,
  openHeap,
  spin,
  sumUpTo,
} from '../support/heaps.mjs';
import { buildLayout, LAYOUTS, NODE_BYTES } from '../support/layouts.mjs';
import { countFromNow, isRunning, onWindows, passesWithForkedPss, until } from './support.mjs';

const withStandIn = onWindows && Boolean(process.env.FORKMARK_TEST_PSS);
const LENGTH = 20_000;

/** A heap with a rooted list, and as much garbage. */
function heapWithList() {
  const heap = openHeap({ collector: 'pss' });
  const { build, sum } = links(heap);
  const root = heap.root(build(LENGTH));
  build(LENGTH);
  return { heap, sum: () => sum(root.ref) };
}

async function assertOneFallback(code, message, collect) {
  const { heap, sum } = heapWithList();
  const cycle = await collect(heap);
  assert.equal(cycle.fallback?.code, code);
  assert.match(cycle.fallback.message, message);
  assert.deepEqual([cycle.liveObjects, cycle.freedObjects], [LENGTH, LENGTH]);
  assert.equal(sum(), sumUpTo(LENGTH));
  assert.equal(heap.collectSync().fallback, null);
  assert.equal(heap.stats().fallbacks, 1);
}

const withStandInFault = (fault) => (heap) => {
  process.env.FORKMARK_TEST_PSS_FAULT = fault;
  const done = heap.collect();
  delete process.env.FORKMARK_TEST_PSS_FAULT;
  return done;
};

const withFault = (call, code) => (heap) => {
  armFault(call, code);
  return heap.collect();
};

function readerTests() {
  for (const layout of Object.keys(LAYOUTS)) {
    it(`marks a ${layout} as the verifier does`, () => {
      const heap = openHeap({ collector: 'pss', verify: true });
      const count = layout === 'shuffled list' && withStandIn ? 12_000 : 60_000;
      buildLayout(heap, layout, count);
      const cycle = heap.collectSync();
      assert.deepEqual([cycle.fallback, cycle.liveObjects], [null, count]);
    });
  }

  for (const [layout, mostPasses] of [
    ['preorder tree', 1.3],
    ['postorder tree', 1.3],
    ['list', 1.3],
    ['shuffled tree', 10],
  ]) {
    it(`reads a ${layout} at most ${mostPasses} times`, () => {
      const heap = openHeap({ collector: 'pss' });
      buildLayout(heap, layout, 100_000);
      const counted = countFromNow();
      heap.collectSync();
      const passes = counted().cloneReadBytes / (100_000 * NODE_BYTES);
      assert.ok(passes >= 0.9 && passes <= mostPasses, `${passes} passes`);
    });
  }

  it('follows a scattered chain of arrays of every length', () => {
    const heap = openHeap({ collector: 'pss', verify: true });
    const arrays = Array.from({ length: 1500 }, (_, i) => heap.arrays.alloc(1 + ((i * 7) % 300)));
    const chain = arrays.map((_, i) => arrays[(i * 499) % arrays.length]);
    for (const [i, array] of chain.entries()) {
      heap.arrays.set(array, heap.arrays.length(array) - 1, chain[i + 1] ?? 0);
    }
    heap.root(chain[0]);
    const cycle = heap.collectSync();
    assert.deepEqual([cycle.fallback, cycle.liveObjects], [null, chain.length]);
  });

  it('marks the heap as it was at the capture', async () => {
    const heap = openHeap({ collector: 'pss' });
    const { build, next } = links(heap);
    const root = heap.root(build(LENGTH));
    delayNextMark(200);
    const done = heap.collect();
    next.set(root.ref, 0);
    assert.equal((await done).liveObjects, LENGTH);
  });

  it('takes a stray ref into memory that was given back for zeros', () => {
    const heap = openHeap({ collector: 'pss', checked: false });
    const { build, next } = links(heap);
    const stray = next.get(build(300_000));
    build(300_000);
    const root = heap.root(build(1));
    heap.collectSync();
    next.set(root.ref, stray);
    assert.equal(heap.collectSync().fallback, null);
  });
}

function failureTests() {
  const itWithFaults = withStandIn || !onWindows ? it : it.skip;

  itWithFaults('falls back once after a failed capture', () =>
    assertOneFallback(
      'ERR_CAPTURE_FAILED',
      /PssCaptureSnapshot.*out of memory|fork/,
      onWindows ? withStandInFault('capture') : withFault('fork', 12),
    ),
  );

  itWithFaults('falls back once after a failed read', () =>
    assertOneFallback(
      'ERR_READ_FAILED',
      /could not read the clone.*(ReadProcessMemory|process_vm_readv)/,
      onWindows ? withStandInFault('read') : withFault('process_vm_readv', 5),
    ),
  );

  it('falls back once if the clone is killed', () =>
    assertOneFallback('ERR_READ_FAILED', /could not read the clone/, (heap) => {
      delayNextMark(1500);
      const done = heap.collect();
      process.kill(heap.stats().clonePid, 'SIGKILL');
      return done;
    }));

  (withStandIn ? it : it.skip)('falls back once if the clone dies between two reads', () =>
    assertOneFallback('ERR_READ_FAILED', /ReadProcessMemory/, withStandInFault('death')),
  );
}

function teardownTests() {
  async function cloneOfOneCycle() {
    const { heap } = heapWithList();
    const done = heap.collect();
    const pid = heap.stats().clonePid;
    assert.ok(pid > 0);
    await done;
    assert.equal(heap.stats().clonePid, null);
    return pid;
  }

  it('leaves no clone after a cycle', async () => assert.ok(!isRunning(await cloneOfOneCycle())));

  it('stops naming a clone that has ended, without waiting for the sweep', () => {
    const { heap } = heapWithList();
    links(heap).build(2e6);
    heap.collect().catch(() => {});
    const pid = heap.stats().clonePid;
    spin(heap, () => heap.phase !== 'marking');
    for (const deadlineMs = Date.now() + 30_000; isRunning(pid); )
      assert.ok(Date.now() < deadlineMs, 'the clone lives on');
    assert.equal(heap.stats().clonePid, null);
  });

  it('leaves no clone when the heap closes during the mark', () => {
    const { heap } = heapWithList();
    delayNextMark(30_000);
    heap.collect().catch(() => {});
    const pid = heap.stats().clonePid;
    assert.ok(isRunning(pid));
    heap.close();
    assert.ok(!isRunning(pid));
  });

  if (!onWindows) return;

  (withStandIn ? it : it.skip)('would leave one without TerminateProcess', async () => {
    armFault('TerminateProcess', 1);
    const pid = await cloneOfOneCycle();
    assert.ok(isRunning(pid));
    process.kill(pid);
  });

  it('leaves no clone when the process is killed', async () => {
    const program = `
      const { snapshot } = require('forkmark');
      const { clonePid } = snapshot.capture({ buffers: [new Uint8Array(1 << 20)] });
      require('node:fs').writeSync(1, String(clonePid));
      process.kill(process.pid);`;
    const pid = Number(spawnSync(process.execPath, ['-e', program], { encoding: 'utf8' }).stdout);
    assert.ok(pid > 0);
    await until(() => !isRunning(pid));
  });

  it('holds the buffers of snapshot.capture(), until the release', () => {
    const buffer = new Uint8Array(1 << 20).fill(7);
    const snap = snapshot.capture({ buffers: [buffer] });
    const pid = snap.clonePid;
    buffer[1000] = 8;
    assert.deepEqual(snap.diff(buffer), [{ offset: 1000, length: 1 }]);
    assert.ok(isRunning(pid));
    snap.release();
    assert.ok(!isRunning(pid));
  });
}

describe('pss', () => {
  cleanUpAfterEach();

  if (has('pss')) {
    readerTests();
    failureTests();
    teardownTests();
  } else if (onLinux) {
    // pss.slow.mjs has the model's full heap, on which a tiny cache takes long.
    it('passes these tests and the model test against a forked clone, with a tiny cache', async () => {
      assert.ok((await passesWithForkedPss('pss(?!: full)')) >= 20);
    }).timeout(0);
  }
});
