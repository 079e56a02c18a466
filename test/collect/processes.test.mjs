import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { nativeSystem } from '../../dist/native/system.js';
import { collectV8Heap } from '../../dist/testing/v8-heap.js';
import {
  armFault,
  cleanUpAfterEach,
  concurrent,
  delayNextMark,
  has,
  links,
  onLinux,
  openHeap,
  sumUpTo,
} from '../support/heaps.mjs';

const MiB = 2 ** 20;
const SCENES = fileURLToPath(new URL('programs/scenes.cjs', import.meta.url));

/** Less than the 30 s for which a scene holds its marker, so that waiting for one is a failure. */
const SCENE_MS = 25_000;
/** That scene holds no marker, and only has much to do. */
const CROWDED_MS = 300_000;

async function play(...words) {
  const child = spawn(process.execPath, [SCENES, ...words], {
    detached: true,
    timeout: words[0] === 'crowded' ? CROWDED_MS : SCENE_MS,
  });
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  assert.notEqual(stdout, '', `It ended with ${signal ?? status}. ${stderr}`);
  return { said: JSON.parse(stdout), ending: signal ?? status };
}

/** An orphan's corpse is for init to reap, which a container's init may never do. */
function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

async function eventually(condition) {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 1000, `Still not: ${condition}`);
    await sleep(10);
  }
}

const statusBytes = (pid, name) =>
  1024 *
  Number(
    new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1],
  );

/** Starts a cycle whose clone stays until the heap is closed. */
function withClone(heap) {
  delayNextMark(60_000);
  heap.collect().catch(() => {});
  return heap.stats().clonePid;
}

for (const collector of process.platform === 'win32' ? [] : concurrent) {
  describe(`a process in the middle of a ${collector} cycle`, () => {
    const endings = { exit: 0, crash: 1, killed: 'SIGKILL', forgotten: 0, worker: 0 };
    for (const [scene, expected] of Object.entries(endings)) {
      it(`leaves nothing behind: ${scene}`, async () => {
        const { said: clonePid, ending } = await play(scene, collector);
        assert.equal(ending, expected);
        if (collector === 'fork') assert.ok(clonePid > 0);
        if (clonePid !== null) await eventually(() => !isRunning(clonePid));
      });
    }

    it('handles Ctrl-C once, and its heap stays right', async () => {
      const { said } = await play('interrupted', collector);
      assert.deepEqual(said, { handled: 1, liveObjects: 1, freedObjects: 1 });
    });

    it('runs hundreds of verified cycles beside Workers, the thread pool and spawns', async () => {
      assert.deepEqual(await play('crowded', collector), { said: [70, 70, 70], ending: 0 });
    }).timeout(2 * CROWDED_MS);
  });
}

(onLinux ? describe : describe.skip)('a process on Linux', () => {
  for (const scene of ['exit', 'crash', 'forgotten', 'worker', 'exitBesideWorker']) {
    it(`reaps its own clone, and leaves no zombie: ${scene}`, async () => {
      const { said } = await play('adopting', 'fork', scene);
      assert.deepEqual(said, { adopts: true, hadClone: true, isLeft: false });
    });
  }

  for (const collector of ['stw', ...concurrent]) {
    it(`measures a ${collector} heap with no free descriptor`, async () => {
      const { said } = await play('noDescriptors', collector);
      assert.deepEqual(said, { code: 'EMFILE', threads: 1, isMeasured: true });
    });
  }
});

(has('fork') ? describe : describe.skip)('a clone', () => {
  cleanUpAfterEach();

  for (const scene of ['sigchldIgnored', 'reapedByOthers']) {
    it(`is missed when it dies: ${scene}`, async () => {
      const { said } = await play(scene, 'fork');
      const reaped = scene === 'reapedByOthers';
      assert.deepEqual(said, {
        code: 'ERR_MARKER_DIED',
        liveObjects: 1,
        freedObjects: 1,
        reaped,
        next: null,
      });
    });
  }

  it('that is killed while alloc waits costs no unrooted object', async () => {
    const heap = openHeap({ collector: 'fork', limit: '2MiB' });
    const { build, sum } = links(heap);
    const killer = spawn('sh', ['-c', 'sleep 0.3; kill -9 "$0"', `${withClone(heap)}`]);
    const unrooted = build(100);
    assert.throws(() => build(1e6), { code: 'ERR_HEAP_EXHAUSTED' });
    assert.equal(sum(unrooted), sumUpTo(100));
    await once(killer, 'exit');
  });

  it('keeps no socket, port or pipe open', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address();
    const client = connect(port, '127.0.0.1').resume();
    const [accepted] = await once(server, 'connection');
    const cat = spawn('cat');
    const clonePid = withClone(openHeap({ collector: 'fork' }));

    accepted.destroy();
    server.close();
    cat.stdin.destroy();
    await Promise.all([once(client, 'close'), once(cat, 'exit')]);
    if (process.platform === 'linux')
      await eventually(() => readdirSync(`/proc/${clonePid}/fd`).length === 0);
    await once(server.listen(port, '127.0.0.1'), 'listening');
    server.close();
    assert.ok(isRunning(clonePid));
  });
});

(onLinux ? describe : describe.skip)('what a capture costs on Linux', () => {
  // These read the whole process's memory, which moves when V8 frees an earlier test's buffers.
  // It frees them on another thread, and a second collection waits for that.
  beforeEach(() => {
    collectV8Heap();
    collectV8Heap();
  });
  cleanUpAfterEach();

  // A fork's time goes into page tables, so what the child maps stands for it.
  it("leaves V8's heap, byte strings and other heaps out of the clone", () => {
    const heap = openHeap({ collector: 'fork', limit: '256MiB' });
    const before = openHeap({ collector: 'fork' });
    const baseBytes = statusBytes(withClone(before), 'Anonymous');
    const ballast = Array.from({ length: 128 }, () => new Array(MiB / 8).fill(0.5));
    heap.bytes.pin(heap.bytes.alloc(128 * MiB)).view.fill(1);
    links(openHeap({ limit: '256MiB', checked: false })).build(8e6);
    assert.ok(statusBytes(withClone(heap), 'Anonymous') - baseBytes < 48 * MiB);
    assert.equal(ballast.length, 128);
  });

  for (const collector of ['fork', 'remap']) {
    it(`keeps a ${collector} heap out of spawned processes, mid-cycle too`, () => {
      const heap = openHeap({ collector, limit: '256MiB', checked: false });
      const inheritedBytes = () =>
        readFileSync('/proc/self/smaps', 'utf8')
          .split(/\n(?=[0-9a-f]+-)/)
          .filter((mapping) => !/VmFlags:.* dc/.test(mapping))
          .reduce((sum, mapping) => sum + 1024 * Number(/Rss:\s+(\d+)/.exec(mapping)[1]), 0);
      const baseBytes = inheritedBytes();
      const { build, sum } = links(heap);
      const list = heap.root(build(8e6)).ref;
      withClone(heap);
      assert.equal(sum(list), sumUpTo(8e6));
      assert.ok(inheritedBytes() - baseBytes < 48 * MiB);
    });

    for (const hugePages of [true, false]) {
      it(`reports the faults and copies of ${collector} (huge pages: ${hugePages})`, async () => {
        const { said } = await play(hugePages ? 'copies' : 'copiesOfSmallPages', collector);
        // A fork also copies the pages that Node itself writes to.
        const slackPages = collector === 'fork' ? 1200 : 100;
        assert.equal(said.length, 3);
        for (const cycle of said) {
          const { written, copied, faults } = cycle;
          assert.ok(Math.abs(copied - written) < slackPages, JSON.stringify(cycle));
          assert.ok(faults >= written && faults < 2 * written + 5000, JSON.stringify(cycle));
        }
      });
    }
  }

  it('asks again for the huge pages that a remap heap was refused', async function () {
    const hugeBytesAfterRefusals = async (refusals) => {
      const baseBytes = statusBytes('self', 'ShmemPmdMapped');
      const heap = openHeap({ collector: 'remap', checked: false });
      armFault('hugePages', 1, refusals);
      const { build, sum } = links(heap);
      const list = heap.root(build(2e6)).ref;
      const { native, handle } = heap.store.memory;
      native.awaitPager(handle);
      armFault('hugePages', 0, 0);
      for (let i = 0; i < 3; i++) await heap.collect();
      native.awaitPager(handle);
      assert.equal(sum(list), sumUpTo(2e6));
      const bytes = statusBytes('self', 'ShmemPmdMapped') - baseBytes;
      heap.close();
      return bytes;
    };
    if ((await hugeBytesAfterRefusals(0)) < 20 * MiB) this.skip();
    assert.ok((await hugeBytesAfterRefusals(1e6)) > 8 * MiB);
  });

  it('leaves no page of a forked heap write-protected, even without huge pages', async () => {
    armFault('hugePages', 1, 1e6);
    const pages = 8192;
    const heap = openHeap({ collector: 'fork', checked: false });
    const array = heap.root(heap.arrays.alloc(pages * 1024)).ref;
    const faultsOfWriting = () => {
      const before = nativeSystem().pageFaults();
      for (let page = 0; page < pages; page++) heap.arrays.set(array, page * 1024, array);
      return nativeSystem().pageFaults() - before;
    };
    faultsOfWriting();
    await heap.collect();
    // The chunks at either end may have pages that were never touched, and are left alone.
    assert.ok(faultsOfWriting() < pages / 4);
  });

  it("frees remap's copies after the merge", async () => {
    const heap = openHeap({ collector: 'remap', checked: false });
    const array = heap.root(heap.arrays.alloc(8 * MiB)).ref;
    const privateViews = () =>
      readFileSync('/proc/self/maps', 'utf8').match(/ rw-p .*memfd:forkmark/g);
    const pending = heap.collect();
    for (let i = 0; i < 8 * MiB; i += 1024) heap.arrays.set(array, i, array);
    assert.notEqual(privateViews(), null);
    await pending;
    await eventually(() => privateViews() === null);
  });

  it('restores the huge pages that a cycle split', async function () {
    const heap = openHeap({ collector: 'fork' });
    const array = heap.root(heap.arrays.alloc(8 * MiB)).ref;
    const write = () => {
      for (let i = 0; i < 8 * MiB; i += 1024) heap.arrays.set(array, i, array);
    };
    const baseBytes = statusBytes('self', 'AnonHugePages');
    write();
    const hugeBytes = () => statusBytes('self', 'AnonHugePages') - baseBytes;
    if (hugeBytes() < 24 * MiB) this.skip();
    const pending = heap.collect();
    write();
    assert.ok(hugeBytes() < 8 * MiB);
    await pending;
    assert.ok(hugeBytes() >= 24 * MiB);
  });
});
