// Scenes that need a process of their own. Usage: node scenes.cjs SCENE COLLECTOR [INNER_SCENE]
// Each prints one line of JSON: its clone's process id, or its result.
const { execFile, spawnSync } = require('node:child_process');
const { pbkdf2 } = require('node:crypto');
const { once } = require('node:events');
const { closeSync, existsSync, openSync, writeSync } = require('node:fs');
const { promisify } = require('node:util');
const { isMainThread, parentPort, Worker, workerData } = require('node:worker_threads');
const { Heap } = require('forkmark');
const { nativeHeap } = require('../../../dist/native/heap.js');
const { nativeSystem } = require('../../../dist/native/system.js');

const [scene, collector, innerScene] = workerData ?? process.argv.slice(2);
const say = (value) => writeSync(1, `${JSON.stringify(value)}\n`);
const delayMarks = (ms, count = 1) => nativeSystem().armFault('markDelayMs', ms, count);
const stayAlive = () => setTimeout(() => {}, 30_000);

/** A heap with one live and one dead object, whose marker will take `delayMs`. */
function midCycle(delayMs) {
  const heap = new Heap({ collector, limit: '8MiB' });
  heap.root(heap.strings.from('live'));
  heap.strings.from('dead');
  delayMarks(delayMs);
  const cycle = heap.collect();
  // A clone used up its own copy of the fault.
  if (collector === 'fork') delayMarks(0, 0);
  return { heap, cycle, clonePid: heap.stats().clonePid };
}

function libc(funcName, ...paramsValue) {
  const { open, load, DataType } = require('ffi-rs');
  open({ library: 'libc', path: '' });
  const paramsType = paramsValue.map((value) =>
    Buffer.isBuffer(value) ? DataType.U8Array : DataType.I64,
  );
  return load({ library: 'libc', funcName, retType: DataType.I32, paramsType, paramsValue });
}

async function afterKill(reap) {
  const { heap, cycle, clonePid } = midCycle(30_000);
  process.kill(clonePid, 'SIGKILL');
  const reaped = reap?.(clonePid) === clonePid;
  const { fallback, liveObjects, freedObjects } = await cycle;
  say({
    code: fallback?.code,
    liveObjects,
    freedObjects,
    reaped,
    next: (await heap.collect()).fallback,
  });
}

async function churn(cycles) {
  const heap = new Heap({ collector, limit: '4MiB', verify: true });
  const table = heap.root(heap.arrays.alloc(100)).ref;
  for (let i = 0; i < cycles; i++) {
    const cycle = heap.collect();
    for (let slot = i % 3; slot < 100; slot += 3)
      heap.arrays.set(table, slot, heap.strings.from(`${i}`));
    await cycle;
  }
  return heap.stats().cycles - heap.stats().fallbacks;
}

const scenes = {
  exit() {
    say(midCycle(30_000).clonePid);
    process.exit(0);
  },
  crash() {
    say(midCycle(30_000).clonePid);
    throw new Error('the crash');
  },
  killed() {
    say(midCycle(30_000).clonePid);
    process.kill(process.pid, 'SIGKILL');
  },
  // Nothing awaits the cycle, and nothing is closed or released.
  forgotten() {
    const heap = new Heap({ collector, limit: '1MiB' });
    delayMarks(30_000);
    while (heap.phase === 'idle') {
      heap.bytes.alloc(1000);
      heap.safepoint();
    }
    heap.bytes.pin(heap.bytes.alloc(1));
    say(heap.stats().clonePid);
  },
  async worker() {
    if (!isMainThread) return parentPort.postMessage(midCycle(30_000).clonePid);
    const worker = new Worker(__filename, { workerData: [scene, collector] });
    const [clonePid] = await once(worker, 'message');
    await worker.terminate();
    say(clonePid);
    // The process lives on, so the clone must have ended with the Worker, and have been reaped.
    if (clonePid !== null) require('node:assert').throws(() => process.kill(clonePid, 0));
  },

  async exitBesideWorker() {
    if (!isMainThread) return parentPort.postMessage(midCycle(30_000).clonePid);
    const worker = new Worker(__filename, { workerData: [scene, collector] });
    say((await once(worker, 'message'))[0]);
    process.exit(0);
  },
  // Adopts the inner scene's orphans and never reaps them, like process 1 of many containers.
  adopting() {
    const PR_SET_CHILD_SUBREAPER = 36;
    const adopts = libc('prctl', PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) === 0;
    const { stdout } = spawnSync(process.execPath, [__filename, innerScene, collector]);
    const pid = JSON.parse(stdout);
    say({ adopts, hadClone: pid > 0, isLeft: existsSync(`/proc/${pid}`) });
  },

  noDescriptors() {
    const RLIMIT_NOFILE = 7;
    const limits = Buffer.from(new BigUint64Array([64n, 64n]).buffer);
    libc('setrlimit', RLIMIT_NOFILE, limits);
    const native = nativeHeap();
    const { handle } = native.openHeap(collector, 1, 1, 1, false);
    const files = [];
    let code;
    try {
      for (;;) files.push(openSync('/dev/null'));
    } catch (error) {
      code = error.code;
    }
    native.markInPlace(handle, [1, 0, 0, 1, 1], 1);
    const { threads } = native.markReport(handle);
    const isMeasured = native.residentBytes(handle) > 2 ** 20;
    for (const file of files) closeSync(file);
    say({ code, threads: threads.length, isMeasured });
  },

  // In pages. Under `fork` the count includes what Node writes, which grows with the process.
  async copies() {
    const heap = new Heap({ collector, limit: '128MiB', auto: false });
    const array = heap.root(heap.arrays.alloc(16_384 * 1024)).ref;
    const write = (pages) => {
      for (let page = 0; page < pages; page++) heap.arrays.set(array, page * 1024, array);
    };
    write(16_384);
    // The first cycle has V8 compile the collector, in memory that a fork copies.
    await heap.collect();
    const cycles = [];
    for (const written of [0, 1638, 16_384]) {
      const pending = heap.collect();
      write(written);
      const { copiedBytes, faults } = await pending;
      cycles.push({ written, copied: copiedBytes / 4096, faults });
    }
    say(cycles);
  },
  copiesOfSmallPages() {
    nativeSystem().armFault('hugePages', 1, 1e6);
    return scenes.copies();
  },

  sigchldIgnored() {
    libc('signal', require('node:os').constants.signals.SIGCHLD, 1);
    return afterKill();
  },
  // 0x40000000 is Linux's __WALL, without which a clone is invisible to waitpid.
  reapedByOthers: () =>
    afterKill((pid) => libc('waitpid', pid, 0, process.platform === 'linux' ? 0x40000000 : 0)),

  async interrupted() {
    let handled = 0;
    process.on('SIGINT', () => handled++);
    const timer = stayAlive();
    const { cycle } = midCycle(300);
    // As a terminal does. This process leads a group of its own.
    process.kill(-process.pid, 'SIGINT');
    const { liveObjects, freedObjects } = await cycle;
    while (handled === 0) await new Promise(setImmediate);
    clearTimeout(timer);
    say({ handled, liveObjects, freedObjects });
  },

  async crowded() {
    if (!isMainThread) return parentPort.postMessage(await churn(70));
    let busy = true;
    const repeat = async (task) => {
      while (busy) await task();
    };
    const noise = [
      repeat(() => promisify(pbkdf2)('a', 'b', 2000, 32, 'sha256')),
      repeat(() => promisify(execFile)(process.execPath, ['--version'])),
    ];
    const inWorker = async () =>
      (await once(new Worker(__filename, { workerData: [scene, collector] }), 'message'))[0];
    say(await Promise.all([churn(70), inWorker(), inWorker()]));
    busy = false;
    await Promise.all(noise);
  },
};

scenes[scene]();
