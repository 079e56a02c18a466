import assert from 'node:assert/strict';
import { createRandom } from '../../dist/base/random.js';
import { cleanUpAfterEach, collecting, openHeap, takeEveryMarkPath } from '../support/heaps.mjs';
import { buildLayout, LAYOUTS, NODE_BYTES } from '../support/layouts.mjs';

const PATHS = 8;

/** Objects of every kind, linked at random. Returns how many the first of them reaches. */
function tangle(heap, random, junk) {
  const shapes = [0, 1, 2, 3, 8, 9, 40].map((refs) => {
    const names = Array.from({ length: refs }, (_, i) => `r${i}`);
    const fields = { ...Object.fromEntries(names.map((name) => [name, 'ref'])), n: 'f64' };
    const shape = heap.shape(`Refs${refs}`, fields);
    const set = (ref, slot, value) => shape.fields[names[slot]].set(ref, value);
    return () => ({ ref: shape.alloc(), slots: refs, set });
  });
  const set = (ref, slot, value) => heap.arrays.set(ref, slot, value);
  const array = (slots) => ({ ref: heap.arrays.alloc(slots), slots, set });
  const bytes = () => ({ ref: heap.bytes.alloc(20), slots: 0 });
  const makers = [...shapes, bytes, () => array(random.int(40))];
  const nodes = [array(30), array(9000), array(20_000)];
  while (nodes.length < 60_000) nodes.push(makers[random.int(makers.length)]());

  for (const node of nodes) {
    node.children = node === nodes[0] ? nodes.slice(1, 3) : [];
    for (const [slot, child] of node.children.entries()) node.set(node.ref, slot, child.ref);
    for (let slot = node.children.length; slot < node.slots; slot++) {
      const child = random.int(5) === 0 ? nodes[random.int(nodes.length)] : undefined;
      node.set(node.ref, slot, child?.ref ?? junk());
      if (child) node.children.push(child);
    }
  }
  heap.root(nodes[0].ref);
  const reached = new Set([nodes[0]]);
  for (const node of reached) for (const child of node.children) reached.add(child);
  return reached.size;
}

async function liveCounts(heap) {
  const counts = [];
  for (let path = 0; path < PATHS; path++) {
    const cycle = await heap.collect();
    assert.equal(cycle.fallback, null);
    counts.push(cycle.liveObjects);
  }
  return counts;
}

describe('the marker', () => {
  cleanUpAfterEach();
  const open = (options) => openHeap({ limit: '64MiB', checked: false, auto: false, ...options });

  describe('on each of its paths', () => {
    let stop;
    before(() => {
      stop = takeEveryMarkPath();
    });
    after(() => stop());

    for (const layout of ['inline', 'split']) {
      const markers = [...collecting.map((name) => [name, 1]), ['stw', 2], ['stw', 16]];
      for (const [collector, markThreads] of markers) {
        it(`marks what is reachable and no more: ${collector}, ${layout}, ${markThreads} thread(s)`, async () => {
          const heap = open({ collector, layout, markThreads });
          const random = createRandom(markThreads);
          const junk = () => [0, -1 - random.int(2 ** 30), 2 ** 31 - 1][random.int(3)];
          const reachable = tangle(heap, random, junk);
          assert.deepEqual(await liveCounts(heap), new Array(PATHS).fill(reachable));
        });
      }

      it(`keeps the same objects when garbage leads into the heap: ${layout}`, async () => {
        const heap = open({ collector: 'stw', layout });
        const random = createRandom(7);
        const junk = () => (random.int(20) > 0 ? 0 : random.int(2 ** 31) >> random.int(20));
        const reachable = tangle(heap, random, junk);
        const counts = await liveCounts(heap);
        assert.ok(counts[0] >= reachable);
        assert.deepEqual(counts, new Array(PATHS).fill(counts[0]));
      });
    }
  });

  for (const shape of Object.keys(LAYOUTS)) {
    it(`marks a whole ${shape} in the order that it chooses`, () => {
      const heap = open({ collector: 'stw', layout: 'split' });
      const count = 2 ** 24 / NODE_BYTES;
      buildLayout(heap, shape, count);
      assert.equal(heap.collectSync().liveObjects, count);
    });
  }
});
