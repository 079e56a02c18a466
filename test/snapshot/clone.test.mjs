// Harness: mostly-asleep needs-clones
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { snapshot } from 'forkmark';
import { Frozen } from '../../dist/snapshot/frozen.js';
import { armFault, cleanUpAfterEach, links, onLinux, openHeap } from '../support/heaps.mjs';
import {
  assertSocketsClose,
  capturing,
  hasEnded,
  hasProc,
  isKeptFromForks,
  programsPerTest,
  statusOf,
  until,
} from './support.mjs';

const PACKAGE = fileURLToPath(new URL('../..', import.meta.url));
const HOLD = `
  const bytes = Buffer.alloc(100, 1);
  globalThis.snap = snapshot.capture({ buffers: [bytes] });
  console.log('clone', snap.clonePid, '.');`;

function startWorker(source) {
  const prelude = `
    const { parentPort, workerData } = require('node:worker_threads');
    const { snapshot } = require(workerData);`;
  return new Worker(prelude + source, { eval: true, workerData: PACKAGE });
}

(hasProc ? describe : describe.skip)("a snapshot's clone", () => {
  const capture = capturing();
  const run = programsPerTest();
  const cloneOf = async (program) => Number((await program.says(/clone (\d+) \./))[1]);
  cleanUpAfterEach();

  it('is reaped by release', () => {
    const snap = capture(Buffer.alloc(1));
    assert.equal(statusOf(snap.clonePid).parent, process.pid);
    snap.release();
    assert.equal(statusOf(snap.clonePid), null);
  });

  for (const [signal, message] of [
    ['SIGKILL', /killed by signal 9/],
    ['SIGTERM', /killed by signal 15/],
    ['SIGSTOP', /stopped answering/],
  ]) {
    it(`gives an error after ${signal}, and leaves other snapshots alone`, async () => {
      const bytes = Buffer.alloc(100, 1);
      const [lost, kept] = [capture(bytes), capture(bytes)];
      bytes.fill(2);
      process.kill(lost.clonePid, signal);
      await until('the signal', () => 'ZT'.includes(statusOf(lost.clonePid).state));
      for (const method of ['read', 'diff', 'restore']) {
        assert.throws(() => lost[method](bytes), { code: 'ERR_CLONE_LOST', message });
      }
      assert.equal(statusOf(lost.clonePid), null);
      assert.deepEqual(kept.diff(bytes), [{ offset: 0, length: 100 }]);
    });
  }

  it('says why the OS would not fork, and forks the next time', () => {
    const bytes = Buffer.alloc(1, 7);
    armFault('fork', constants.errno.ENOMEM);
    assert.throws(() => capture(bytes), { code: 'ERR_CAPTURE_FAILED', message: /fork: .*memory/ });
    assert.equal(capture(bytes).read(bytes)[0], 7);
  });

  it('holds no socket open', () => assertSocketsClose(() => capture(Buffer.alloc(1)).clonePid));

  it('holds no pipe open', async () => {
    const program = run(`${HOLD} require('fs').closeSync(1); process.stdin.resume();`);
    await once(program.child.stdout, 'end');
    assert.ok(!hasEnded(await cloneOf(program)));
  });

  it('leaves memory kept from forks as it found it, after a failure too', () => {
    // Sizes that no other mapping has.
    const [listed, viewed] = [211, 223].map((initial) => new WebAssembly.Memory({ initial }));
    const plain = Buffer.alloc(100);
    capture(listed, new Uint8Array(viewed.buffer, 5000, 100), plain);
    armFault('fork', constants.errno.EAGAIN);
    assert.throws(() => capture(listed), { code: 'ERR_CAPTURE_FAILED' });
    for (const { buffer } of [listed, viewed]) assert.ok(isKeptFromForks(buffer.byteLength));
  });

  (onLinux ? it : it.skip)('leaves a heap out of the next fork', () => {
    const heap = openHeap();
    heap.root(links(heap).build(600_000));
    const sizeKiB = (pid) => Number(/VmSize:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`))[1]);
    const withHeap = sizeKiB(capture().clonePid);
    const snap = snapshot.capture({ heaps: [], buffers: [Buffer.alloc(1)] });
    const without = sizeKiB(snap.clonePid);
    snap.release();
    assert.ok(withHeap - without > 4096, `${withHeap} KiB with the heap, ${without} without`);
  });

  // The portable build has its own way to tell, and no `remap` heap.
  (hasProc ? it : it.skip)("copies an addon's buffer that is a shared mapping", () => {
    const ffi = createRequire(import.meta.url)('ffi-rs');
    const { I64, External } = ffi.DataType;
    const [READ_WRITE, SHARED_ANONYMOUS] = [3, 0x21];
    ffi.open({ library: 'libc', path: '' });
    const address = ffi.load({
      ...{ library: 'libc', funcName: 'mmap', retType: External, paramsType: Array(6).fill(I64) },
      paramsValue: [0, 8192, READ_WRITE, SHARED_ANONYMOUS, -1, 0],
    });
    const bytes = ffi.createExternalBuffer(address, 8192);
    const snap = snapshot.capture({ buffers: [bytes] });
    bytes[5] = 1;
    const changes = snap.diff(bytes);
    snap.release();
    assert.deepEqual(changes, [{ offset: 5, length: 1 }]);
  });

  // No public call makes such a buffer, so this borrows a remap heap's, below the checks.
  (onLinux ? it : it.skip)('finds out that a buffer is shared memory, and copies it', () => {
    const heap = openHeap({ collector: 'remap' });
    const { Link, value } = links(heap);
    const link = Link.alloc();
    value.set(link, 1);
    const live = heap
      .outline()
      .ranges.find(({ buffer }) => buffer === heap.store.memory.words.buffer);
    const before = live.slice();
    const view = new DataView(live.buffer, live.byteOffset, live.length);
    const frozen = new Frozen([{ view, placement: 0 }]);
    value.set(link, 2);
    const read = frozen.read({ index: 0, offset: 0 }, new Uint8Array(live.length));
    frozen.release();
    assert.notDeepEqual(live, before);
    assert.deepEqual(read, before);
  });

  for (const [how, source] of [
    ['runs out of work', ''],
    ['calls process.exit', 'process.exit(3);'],
    ['throws', "throw new Error('crash');"],
  ]) {
    it(`is reaped when a program that forgot it ${how}`, async () => {
      const program = run(HOLD + source);
      await program.ended;
      assert.equal(statusOf(await cloneOf(program)), null);
    });
  }

  it('ends when its program is killed', async () => {
    const program = run(`${HOLD} process.stdin.resume();`);
    const pid = await cloneOf(program);
    program.child.kill('SIGKILL');
    await until('the clone to end', () => hasEnded(pid));
  });

  it('is reaped once V8 has collected the snapshot', async () => {
    const source = `${HOLD} globalThis.snap = null; setInterval(gc, 10);`;
    const program = run(source, { flags: ['--expose-gc'] });
    const pid = await cloneOf(program);
    await until('the finalizer', () => statusOf(pid) === null);
    assert.equal(program.child.exitCode, null);
  });

  it("survives a Ctrl-C that the program handles, and runs none of the program's handlers", async () => {
    const source = `
      process.on('SIGTERM', () => console.log('SIGTERM'));
      process.on('SIGINT', () => { console.log('SIGINT', snap.read(bytes)[0]); process.exit(); });
      const other = snapshot.capture({ buffers: [Buffer.alloc(1)] });
      process.kill(other.clonePid, 'SIGTERM');
      ${HOLD} bytes.fill(2); process.stdin.resume();`;
    const program = run(source, { detached: true });
    await cloneOf(program);
    process.kill(-program.child.pid, 'SIGINT');
    await program.ended;
    assert.match(program.output, /^clone \d+ \.\nSIGINT 1\n$/);
  });

  it('is reaped when its Worker is terminated', async () => {
    const worker = startWorker(`
      const snap = snapshot.capture({ buffers: [Buffer.alloc(1)] });
      parentPort.postMessage(snap.clonePid);
      for (;;) snap.released;`);
    const [pid] = await once(worker, 'message');
    await worker.terminate();
    assert.equal(statusOf(pid), null);
  });

  it('is right while several Workers capture at once', async () => {
    const source = `
      const bytes = new Uint8Array(new WebAssembly.Memory({ initial: 1 }).buffer);
      const seen = [];
      for (let i = 0; i < 15; i++) {
        const snap = snapshot.capture({ buffers: [bytes.fill(i)] });
        seen.push(snap.read(bytes.fill(99))[60000]);
        snap.release();
      }
      parentPort.postMessage(seen);`;
    const workers = [1, 2, 3].map(() => startWorker(source));
    const answers = await Promise.all(workers.map((worker) => once(worker, 'message')));
    for (const [seen] of answers) assert.deepEqual(seen, [...Array(15).keys()]);
  });

  (process.getuid?.() === 0 ? it : it.skip)('needs no privileges', async () => {
    const program = run(`
      snapshot.capture();
      process.setuid(65534);
      const memory = new WebAssembly.Memory({ initial: 1 });
      const snap = snapshot.capture({ buffers: [memory.buffer] });
      new Uint8Array(memory.buffer)[5] = 1;
      console.log(JSON.stringify(snap.diff(memory)));`);
    await program.ended;
    assert.equal(program.output, '[{"offset":5,"length":1}]\n');
  });
});
