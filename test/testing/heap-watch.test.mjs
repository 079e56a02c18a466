import assert from 'node:assert/strict';
import { availableCollectors, NULL } from 'forkmark';
import { assertNoLeaks } from 'forkmark/testing';
import { cleanUpAfterEach, collecting, links, openHeap } from '../support/heaps.mjs';
import { failureOf } from './failure.mjs';

describe('assertNoLeaks with a heap', () => {
  cleanUpAfterEach();

  for (const collector of availableCollectors()) {
    it(`never fails a clean test and always fails a leak of one object, under ${collector}`, async () => {
      const heap = openHeap({ collector });
      const { Link, build } = links(heap);
      const slots = heap.root(heap.arrays.alloc(10)).ref;
      heap.root(build(1000));
      for (let round = 0; round < 10; round++) {
        // Odd rounds start in the middle of a cycle.
        const cycle = round % 2 === 1 && collector !== 'none' ? heap.collect() : undefined;
        await assertNoLeaks(() => heap.root(build(100)).release(), { heap });
        const leakOne = () => heap.arrays.set(slots, round, Link.alloc());
        const { leaks } = await failureOf(assertNoLeaks(leakOne, { heap }));
        const id = heap.arrays.get(slots, round);
        assert.deepEqual(
          leaks.map(({ name, count, path }) => [name, count, path.length, path.at(-1)]),
          [['Link', 1, 2, { edge: `[${round}]`, id, name: 'Link', bytes: Link.sizeBytes }]],
        );
        await cycle;
      }
    });
  }

  for (const collector of collecting) {
    it(`sees a new object in the slot of a freed one, under ${collector}`, async () => {
      const heap = openHeap({ collector, stress: false });
      const { Link } = links(heap);
      const root = heap.root(Link.alloc());
      const replace = async () => {
        const old = root.ref;
        root.ref = NULL;
        await heap.collect();
        while (root.ref !== old) root.ref = Link.alloc();
      };
      await assert.rejects(assertNoLeaks(replace, { heap }), /1 × Link/);
    });
  }

  it('shows each shape that survived, from its root or stack slot', async () => {
    const heap = openHeap();
    const { build } = links(heap);
    const leak = () => {
      heap.root(build(3));
      heap.stack.push(heap.strings.from('text'));
      heap.weak(build(5));
    };
    const { message } = await failureOf(assertNoLeaks(leak, { heap }));
    assert.match(
      message,
      /^4 objects leaked.\n\n3 × Link, retained by:\n +\(root\)\n +root -> Link @/,
    );
    assert.match(message, new RegExp(`stack\\[0\\] -> ${heap.strings.name} @`));
  });

  it('passes on an error, and stops watching', async () => {
    const heap = openHeap();
    const thrown = new Error('mine');
    assert.equal(await failureOf(assertNoLeaks(() => Promise.reject(thrown), { heap })), thrown);
    assert.equal(heap.store.sweepWatchers.size, 0);
  });

  it('refuses a closed heap, and a heap outside its braces', async () => {
    const heap = openHeap();
    await assert.rejects(
      assertNoLeaks(() => {}, heap),
      /as \{ heap \}/,
    );
    await assert.rejects(
      assertNoLeaks(() => heap.close(), { heap }),
      { code: 'ERR_HEAP_CLOSED' },
    );
    await assert.rejects(assertNoLeaks(assert.fail, { heap }), { code: 'ERR_HEAP_CLOSED' });
  });
});
