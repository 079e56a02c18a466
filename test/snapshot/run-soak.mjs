// Calls snapshot.run over and over from a busy parent, and fails at the first hang or wrong answer.
//
//   node test/snapshot/run-soak.mjs [--runs 5000] [--overlap 2] [--worker]
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs, promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { availableCollectors, Heap, snapshot } from 'forkmark';
import { links, sumUpTo } from '../support/heaps.mjs';
import { clonesOf, until } from './support.mjs';

const { values: options } = parseArgs({
  options: {
    runs: { type: 'string', default: '5000' },
    overlap: { type: 'string', default: '2' },
    // Another isolate that allocates all the time.
    worker: { type: 'boolean', default: false },
  },
});
const HANG_MS = 60_000;
const LENGTH = 1000;
const EMPTY_MODULE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);

const fixture = new Map(Array.from({ length: LENGTH }, (_, id) => [id, { id }]));
const litter = (count) => Array.from({ length: count }, (_, id) => ({ id })).length;
const heaps = availableCollectors()
  .filter((collector) => collector !== 'none')
  .map((collector, index) => {
    const heap = new Heap({ collector, limit: '8MiB', layout: index % 2 ? 'split' : 'inline' });
    const list = links(heap);
    return { heap, list, root: heap.root(list.build(LENGTH)) };
  });

/** Each takes the run's number, and gives true. */
const BODIES = [
  () => true,
  () => sleep(1, true),
  async () => (await stat('.')).isDirectory(),
  async () => (await promisify(randomBytes)(8)).length === 8,
  () => litter(50_000) === 50_000,
  async () => (await WebAssembly.compile(EMPTY_MODULE)) instanceof WebAssembly.Module,
  async (number) => {
    const { heap, list, root } = heaps[number % heaps.length];
    await heap.collect();
    list.build(LENGTH);
    const sum = list.sum(root.ref);
    root.release();
    return sum === sumUpTo(LENGTH);
  },
];

async function runOnce(number) {
  const body = async () => {
    const wasWhole = fixture.size === LENGTH;
    fixture.clear();
    const passed = wasWhole && (await BODIES[number % BODIES.length](number));
    if (number % 11 === 0) throw Object.assign(new Error('as planned'), { passed });
    return passed;
  };
  const answer = await snapshot.run(body, { timeoutMs: HANG_MS }).catch((e) => e.passed ?? e);
  assert.equal(answer, true, `run ${number}: ${answer?.stack}`);
}

let started = 0;
let slowestMs = 0;
async function lane() {
  while (started < Number(options.runs)) {
    const number = started++;
    // The parent's own garbage, I/O and cycles are under way at the fork.
    litter(2000);
    void stat('.');
    if (number % 4 === 0) void heaps[(number >> 2) % heaps.length].heap.collect();
    const startMs = performance.now();
    await runOnce(number);
    slowestMs = Math.max(slowestMs, performance.now() - startMs);
  }
}

const churn = 'for (let kept = []; ; kept.length %= 1e5) kept.push({});';
const worker = options.worker ? new Worker(churn, { eval: true }) : null;
await Promise.all(Array.from({ length: Number(options.overlap) }, lane));
await worker?.terminate();
for (const { heap, list, root } of heaps) {
  await heap.collect();
  assert.equal(list.sum(root.ref), sumUpTo(LENGTH));
  heap.close();
}
await until('the end of every clone', () => clonesOf().length === 0);
console.log(`${started} runs on Node ${process.version}; the slowest took ${slowestMs | 0} ms.`);
