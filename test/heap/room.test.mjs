// Harness: one-build
import assert from 'node:assert/strict';
import { classGranules } from '../../dist/heap/size-classes.js';
import { cleanUpAfterEach, links, openHeap } from '../support/heaps.mjs';

const MiB = 2 ** 20;

describe('a size class', () => {
  cleanUpAfterEach();

  it('depends on the size alone, in whatever order sizes come', () => {
    const sizes = Array.from({ length: 1024 }, (_, i) => i + 1);
    for (const order of [sizes, sizes.toReversed()]) {
      const heap = openHeap({ collector: 'none' });
      for (const granules of order) {
        const before = heap.stats().usedBytes;
        heap.arrays.alloc(4 * granules - 1);
        assert.equal(heap.stats().usedBytes - before, 16 * classGranules(granules));
      }
    }
  });
});

describe('the error of a full heap', () => {
  cleanUpAfterEach();

  function messageAfter(fill) {
    const heap = openHeap({ collector: 'stw', limit: '8MiB' });
    fill(heap, links(heap));
    let message;
    assert.throws(
      () => heap.bytes.alloc(MiB),
      (error) => {
        message = error.message;
        return error.code === 'ERR_HEAP_EXHAUSTED';
      },
    );
    return message;
  }

  it('names fragmentation when a few survivors hold every block', () => {
    const message = messageAfter((heap, { build }) => {
      for (let block = 0; block < 250; block++) {
        heap.root(build(1));
        build(2047);
      }
      heap.collectSync();
    });
    assert.match(message, /found 3\.9\d* KiB live.*fragmentation/);
  });

  it('does not when it is full of live objects', () => {
    const message = messageAfter((heap, { build }) => {
      heap.root(build((7.5 * MiB) / 16));
      heap.collectSync();
    });
    assert.match(message, /found 7\.5 MiB live\. Drop some roots/);
  });

  it('asks for safepoints when it is full of what may be garbage', () => {
    const message = messageAfter((_, { build }) => build((7.5 * MiB) / 16));
    assert.match(message, /no cycle has told.*safepoint\(\) more often/);
  });
});
