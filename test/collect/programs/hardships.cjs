// A program that gets into trouble, and goes on. It prints what its heap then holds.
const { closeSync, openSync } = require('node:fs');
const { devNull } = require('node:os');
const { Heap } = require('forkmark');

const [hardship, collector] = process.argv.slice(2);
const heap = new Heap({ collector, limit: '1MiB' });
const Link = heap.shape('Link', { next: 'ref', value: 'i32' });
const { next, value } = Link.fields;
const list = heap.root();
for (let i = 1; i <= 1000; i++) {
  const link = Link.alloc();
  next.set(link, list.ref);
  value.set(link, i);
  list.ref = link;
}

/** Replaces the head with a copy. The last store commits, so it can be cut short anywhere. */
function churn() {
  const copy = Link.alloc();
  next.set(copy, next.get(list.ref));
  value.set(copy, value.get(list.ref));
  list.ref = copy;
  heap.bytes.alloc(20_000);
}

/** Calls `work` at the brim of the stack, then with ever more room, until it has enough. */
function atEveryDepth(work) {
  let overflows = 0;
  const dive = () => {
    try {
      dive();
    } catch (thrown) {
      if (!(thrown instanceof RangeError)) throw thrown;
      overflows++;
      work();
    }
  };
  dive();
  return overflows - 1;
}

const HARDSHIPS = {
  /** Returns how many cycles ended meanwhile. */
  async descriptors() {
    const held = [];
    try {
      for (;;) held.push(openSync(devNull, 'r'));
    } catch (thrown) {
      if (thrown.code !== 'EMFILE') throw thrown;
    }
    heap.collectSync();
    await heap.collect();
    for (let i = 0; i < 150; i++) {
      churn();
      await new Promise(setImmediate);
    }
    for (const descriptor of held) closeSync(descriptor);
    return heap.stats().cycles;
  },

  /** Returns how many calls overflowed. */
  overflow() {
    const safepoints = () => {
      for (let i = 0; i < 60; i++) {
        heap.safepoint();
        churn();
      }
    };
    let overflows = 0;
    // V8 compiles a function when it first runs, which takes more stack than any later call.
    for (let round = 0; round < 5; round++)
      for (const work of [safepoints, () => heap.collectSync()]) overflows += atEveryDepth(work);
    return overflows;
  },
};

async function main() {
  const count = await HARDSHIPS[hardship]();
  await heap.collect();
  const { liveObjects, fallback } = heap.collectSync();
  const { usedBytes, clonePid } = heap.stats();
  let sum = 0;
  for (let link = list.ref; link !== 0; link = next.get(link)) sum += value.get(link);
  // A block that was freed twice would let a chunk go back to the OS with objects in it.
  const { blockCount, freeBlocks } = heap.store.data;
  const dataBlocks = blockCount - freeBlocks;
  console.log(
    JSON.stringify({ count, liveObjects, fallback, usedBytes, dataBlocks, clonePid, sum }),
  );
}

main();
