// What it costs to mark a clone from outside, as `pss` does, against marking the heap directly.
// Linux only: the clone is a fork, read with process_vm_readv. Needs `npm run build -- --test`.
//
//   node bench/clone-reader.mjs [LIVE_SIZE] [LAYOUTS]
import { fileURLToPath } from 'node:url';

process.env.FORKMARK_ADDON ??= fileURLToPath(
  new URL('../build/Release/forkmark_test.node', import.meta.url),
);
process.env.FORKMARK_TEST_PSS = '1';
const { Heap } = await import('forkmark');
const { parseSize } = await import('../dist/base/sizes.js');
const { loadAddon } = await import('../dist/native/addon.js');
const { LAYOUTS, NODE_BYTES, buildLayout } = await import('../test/support/layouts.mjs');

const ROUNDS = 3;
const liveBytes = parseSize(process.argv[2] ?? '256MiB');
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const rounded = (value) => Number(value.toPrecision(3));

function open(collector, layout) {
  const heap = new Heap({ collector, limit: 2 * liveBytes, checked: false, markThreads: 1 });
  buildLayout(heap, layout, liveBytes / NODE_BYTES);
  return heap;
}

function markMs(heap) {
  const cycle = heap.collectSync();
  if (cycle.fallback !== null) throw new Error(cycle.fallback.message);
  if (cycle.liveBytes < liveBytes) throw new Error('The mark missed objects.');
  return cycle.markMs;
}

function measure(layout) {
  const heaps = [open('stw', layout), open('pss', layout)];
  const before = loadAddon().imageCounters();
  const rounds = Array.from({ length: ROUNDS }, () => heaps.map(markMs));
  const after = loadAddon().imageCounters();
  for (const heap of heaps) heap.close();
  const [directMs, cloneMs] = heaps.map((_, i) => median(rounds.map((round) => round[i])));
  const perMark = (name) => (after[name] - before[name]) / ROUNDS;
  return {
    'direct ms': rounded(directMs),
    'clone ms': rounded(cloneMs),
    ratio: rounded(cloneMs / directMs),
    reads: perMark('cloneReads'),
    'reads/live byte': rounded(perMark('cloneReads') / liveBytes),
    'bytes read/live byte': rounded(perMark('cloneReadBytes') / liveBytes),
  };
}

const layouts = process.argv[3]?.split(',') ?? Object.keys(LAYOUTS);
console.table(Object.fromEntries(layouts.map((layout) => [layout, measure(layout)])));
