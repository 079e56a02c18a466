// How the costs of a cycle grow with the heap. Each line is measured in a fresh process, as the
// median of its cycles. Usage: node bench/scaling.mjs [bytes] [release]
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { Heap } from 'forkmark';

const MiB = 2 ** 20;
const CYCLES = 5;

const open = (collector, liveMiB) =>
  new Heap({ collector, limit: 2.5 * liveMiB * MiB, checked: false, auto: false });

function medianOfCycles(heap, field) {
  const values = Array.from({ length: CYCLES }, () => heap.collectSync()[field]);
  return values.sort((a, b) => a - b)[CYCLES >> 1];
}

const jobs = {
  /** Byte strings of 1 MiB, all written to, in a heap whose limit is the same either way. */
  bytes(count) {
    const heap = open('fork', 1024);
    const data = new Uint8Array(MiB).fill(1);
    for (let i = 0; i < count; i++) heap.root(heap.bytes.from(data));
    return { captureMs: medianOfCycles(heap, 'captureMs') };
  },

  async release(collector) {
    const heap = open(collector, 1024);
    const startMiB = heap.memoryBytes() / MiB;
    const Link = heap.shape('Link', { next: 'ref', a: 'f64', b: 'f64', c: 'f64' });
    const list = heap.root();
    for (let i = 0; i < (1024 * MiB) / Link.sizeBytes; i++) {
      const link = Link.alloc();
      Link.fields.next.set(link, list.ref);
      list.ref = link;
    }
    await heap.collect();
    const fullMiB = heap.memoryBytes() / MiB;
    list.release();
    await heap.collect();
    return { startMiB, fullMiB, droppedMiB: heap.memoryBytes() / MiB };
  },
};

const TABLES = {
  bytes: [
    ['bytes', 1],
    ['bytes', 1024],
  ],
  release: ['stw', 'fork', 'remap', 'barrier'].map((collector) => ['release', collector]),
};
const LABELS = {
  bytes: (count) => `fork, ${count} MiB of byte strings`,
  release: (collector) => `${collector}, 1 GiB dropped`,
};

if (process.argv[2] === '--job') {
  const [name, ...args] = JSON.parse(process.argv[3]);
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toPrecision(3)) : value);
  console.log(JSON.stringify(await jobs[name](...args), rounded));
} else {
  const self = fileURLToPath(import.meta.url);
  const inChild = (job) =>
    JSON.parse(execFileSync(process.execPath, [self, '--job', JSON.stringify(job)]));
  for (const table of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TABLES)) {
    const rows = TABLES[table].map((job) => [LABELS[job[0]](...job.slice(1)), inChild(job)]);
    console.table(Object.fromEntries(rows));
  }
}
