// The longest single `set` while a HeapMap and a Map grow, and their mean times for each call.
//   node bench/heap-map.mjs [ENTRIES]
import { Heap, HeapMap, NULL } from 'forkmark';
import { formatMs } from '../dist/formats/numbers.js';

const entries = Number(process.argv[2] ?? 5e6);

function time(call) {
  const startedAtMs = performance.now();
  let lastMs = startedAtMs;
  let worstMs = 0;
  for (let key = 0; key < entries; key++) {
    call(key);
    const nowMs = performance.now();
    worstMs = Math.max(worstMs, nowMs - lastMs);
    lastMs = nowMs;
  }
  return `${formatMs((lastMs - startedAtMs) / entries)} mean, ${formatMs(worstMs)} worst`;
}

const heap = new Heap({ limit: 100 * entries });
for (const map of [new HeapMap(heap), new Map()]) {
  console.log(`${map.constructor.name}, ${entries} number keys, the clock's own time included`);
  console.log(`  set     ${time((key) => map.set(key, NULL))}`);
  console.log(`  get     ${time((key) => map.get(key))}`);
  console.log(`  delete  ${time((key) => map.delete(key))}`);
}
heap.close();
