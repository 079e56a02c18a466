// Run under Wine on the release build, with the stand-in on offer.
import assert from 'node:assert/strict';
import { Heap } from 'forkmark';

const heap = new Heap({ collector: 'snapshot' });
heap.root(heap.arrays.alloc(1));
heap.arrays.alloc(1);
const { collector, fallback, liveObjects, freedObjects } = heap.collectSync();
assert.deepEqual([collector, fallback, liveObjects, freedObjects], ['copy', null, 1, 1]);
console.log(heap.stats().collectorNote);
heap.close();
