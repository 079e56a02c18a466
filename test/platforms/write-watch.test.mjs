import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { createRandom } from '../../dist/base/random.js';
import { diagnose } from '../../dist/cli/doctor/diagnosis.js';
import { diagnosisText } from '../../dist/cli/doctor/text.js';
import {
  armFault,
  cleanUpAfterEach,
  links,
  onLinux,
  openHeap,
  spin,
  whyNoWriteWatch,
} from '../support/heaps.mjs';
import { countFromNow, onWindows } from './support.mjs';

const MiB = 2 ** 20;
const SLOTS = 8 * MiB;
const ARRAY_BYTES = 4 * SLOTS;
const PAGE_SLOTS = 1024;

/** An array over many pages, each of which holds the only ref to one link. */
function scene(options) {
  let due = false;
  const policy = { startAtBytes: () => (due ? 0 : Infinity) };
  const heap = openHeap({ collector: 'copy', limit: '256MiB', policy, verify: true, ...options });
  const { Link, build } = links(heap);
  const array = heap.root(heap.arrays.alloc(SLOTS)).ref;
  const pages = SLOTS / PAGE_SLOTS;
  const random = createRandom(1);
  const renew = (page = random.int(pages)) => heap.arrays.set(array, page * PAGE_SLOTS, build(1));
  for (let page = 0; page < pages; page++) renew(page);

  /** Runs a cycle that the policy starts, and calls `meanwhile` between all of its safepoints. */
  function cycleWith(meanwhile) {
    let cycle;
    heap.once('cycle', (ended) => {
      cycle = ended;
    });
    due = true;
    heap.bytes.alloc(MiB);
    heap.safepoint();
    due = false;
    spin(heap, () => cycle ?? meanwhile(heap.phase));
    assert.equal(cycle.fallback, null);
    assert.equal(cycle.liveObjects, 1 + pages);
    for (let page = 0; page < pages; page++)
      assert.ok(Link.is(heap.arrays.get(array, page * PAGE_SLOTS)));
    return cycle;
  }
  const renewAll = () => {
    for (let page = 0; page < pages; page++) renew(page);
  };
  return { heap, cycleWith, renew, renewAll };
}

describe('copy without a write watch', () => {
  cleanUpAfterEach();

  it('copies everything in the pause, and says why', () => {
    armFault('writeWatch', constants.errno.EPERM, 1e9);
    const { heap, cycleWith, renew } = scene();
    const counted = countFromNow();
    cycleWith(() => renew());
    assert.equal(counted().mirroredAheadBytes, 0);
    assert.ok(counted().mirroredInPauseBytes >= ARRAY_BYTES);
    const why = onLinux ? /no write watch.*userfaultfd.*not permitted.*seccomp/ : /no write watch/;
    assert.match(heap.stats().collectorNote, why);
    assert.match(diagnosisText(diagnose()), new RegExp(`copy +yes +.*${why.source}`));
  });
});

(onLinux || onWindows ? describe : describe.skip)('copy with a write watch', () => {
  cleanUpAfterEach();

  before(function () {
    if (whyNoWriteWatch()) this.skip();
  });

  for (const layout of ['inline', 'split']) {
    it(`leaves nothing of a quiet ${layout} heap for the pause`, () => {
      const { cycleWith } = scene({ layout });
      const counted = countFromNow();
      const cycle = cycleWith(() => {});
      assert.equal(counted().mirroredInPauseBytes, 0);
      assert.ok(cycle.copiedBytes >= ARRAY_BYTES && cycle.prepareMs > 0);
    });

    it(`loses no write to a ${layout} heap that races with the rounds`, () => {
      const { cycleWith, renew } = scene({ layout });
      let writes = 0;
      for (let i = 0; i < 8; i++) {
        cycleWith((phase) => {
          if (phase === 'preparing') writes++;
          renew();
        });
      }
      assert.ok(writes >= 8);
    });
  }

  // The thread may get a core just after the last write, so the pause may have nothing to copy.
  it('captures all the same when the mutator outruns it', () => {
    armFault('copyDelayMs', 30, 1e9);
    const { cycleWith, renewAll } = scene();
    const cycle = cycleWith((phase) => phase === 'preparing' && renewAll());
    assert.equal(cycle.trigger, 'pacer');
    assert.ok(cycle.copiedBytes >= ARRAY_BYTES);
  });

  it('copies in the pause what the rounds have left, and reports that pause', () => {
    armFault('copyAhead', 1, 1e9);
    const { cycleWith, renewAll } = scene();
    const counted = countFromNow();
    const cycle = cycleWith((phase) => phase === 'preparing' && renewAll());
    assert.ok(counted().mirroredInPauseBytes >= ARRAY_BYTES);
    assert.ok(cycle.longestPauseMs >= cycle.captureMs && cycle.captureMs > 0);
  });

  it('captures at once when a collection is asked for in the middle of a round', () => {
    armFault('copyDelayMs', 200);
    const { heap, cycleWith, renewAll } = scene();
    cycleWith(() => {
      renewAll();
      assert.equal(heap.collectSync().fallback, null);
    });
  });

  it('copies too much, and never too little, when the OS fails it', () => {
    const { cycleWith, renew } = scene();
    let steps = 0;
    cycleWith(() => {
      if (steps++ % 50 === 0) armFault('scanWritten', constants.errno.EIO);
      renew();
    });
  });

  if (!onLinux) return;

  for (const calls of [
    ['moveTwin'],
    ['moveWatched'],
    ['moveSpare'],
    ['moveWatched', 'moveSpare'],
  ]) {
    it(`loses nothing when the OS refuses the trade's ${calls.join(' and ')}`, () => {
      const { cycleWith, renew } = scene({ layout: 'split' });
      cycleWith(() => renew());
      for (const call of calls) armFault(call, constants.errno.ENOMEM);
      for (let i = 0; i < 3; i++) cycleWith(() => renew());
    });
  }

  const isWatched = () => /^VmFlags:.* uw/m.test(readFileSync('/proc/self/smaps', 'utf8'));

  for (const refusals of [0, 1])
    it(`stops watching for the mark, and restores huge pages, ${refusals ? 'without' : 'with'} a trade`, () => {
      armFault('moveTwin', constants.errno.ENOMEM, refusals);
      const hugeBytes = () =>
        1024 * /AnonHugePages: +(\d+)/.exec(readFileSync('/proc/self/smaps_rollup', 'utf8'))[1];
      const { cycleWith, renewAll, heap } = scene({ verify: false });
      heap.collectSync();
      const hugeBefore = hugeBytes();
      armFault('copyDelayMs', 20, 3);
      let marking = 0;
      let faults;
      cycleWith((phase) => {
        if (phase === 'preparing') renewAll();
        if (phase !== 'marking' || marking++ > 0) return;
        // The marker's thread ends the watch. With no safepoint, the phase stays.
        for (const deadlineMs = Date.now() + 30_000; isWatched(); )
          assert.ok(Date.now() < deadlineMs, 'The watch is still on.');
        const before = process.resourceUsage().minorPageFault;
        renewAll();
        faults = process.resourceUsage().minorPageFault - before;
      });
      assert.ok(faults < SLOTS / PAGE_SLOTS / 8, `${faults} faults`);
      assert.ok(hugeBytes() > hugeBefore - ARRAY_BYTES / 2);
    });
});
