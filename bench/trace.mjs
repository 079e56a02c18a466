// What tracing costs: the tree workload on one heap, with the trace off and on in turn.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Heap, startTrace } from 'forkmark';
import { createRandom } from '../dist/base/random.js';
import { median } from '../dist/bench/statistics/statistics.js';
import { tree } from '../dist/bench/workloads/tree.js';

const PAIRS = 40;
const CYCLES = 4;

const folder = mkdtempSync(join(tmpdir(), 'forkmark-trace-'));
const heap = new Heap({ limit: '40MiB', checked: false, auto: false });
const random = createRandom(1);
const { operation } = await tree.setup({ heap, liveBytes: 2 ** 24, random, parameters: {} });
let cycles = 0;
heap.on('cycle', () => cycles++);

function msPerOperation(traced) {
  const trace = traced ? startTrace(join(folder, 'trace.json')) : null;
  const startMs = performance.now();
  let operations = 0;
  for (const last = cycles + CYCLES; cycles < last; operations++) {
    operation();
    heap.safepoint();
  }
  const elapsedMs = performance.now() - startMs;
  trace?.close();
  return elapsedMs / operations;
}

const ratios = Array.from({ length: PAIRS }, () => msPerOperation(true) / msPerOperation(false));
console.log(`Time per operation, traced over untraced: ${median(ratios).toFixed(3)}`);
heap.close();
rmSync(folder, { recursive: true });
