// Between them, the scenes take every way into the collector, in every phase.
import { constants } from 'node:os';
import { observers } from '../../dist/trace/observer.js';
import { ArrayNode, defineShape } from '../model/nodes.mjs';
import { armFault, delayNextMark } from '../support/heaps.mjs';

/** Live objects, garbage, and trees that only weak refs lead to. */
function populate(stage) {
  const { model } = stage;
  for (const kind of stage.kinds) {
    const nodes = [stage.keep(stage.make(kind)), stage.make(kind)];
    for (const node of nodes) stage.step(() => model.addWeak(node));
  }
  for (let i = 0; i < 4; i++) {
    stage.keep(stage.chain());
    const [stacked, orphan] = [stage.chain(), stage.chain()];
    stage.step(() => model.push(stacked));
    stage.step(() => model.addWeak(orphan));
  }
}

/** Every kind of store, each on what may be the only ref to an object. */
function mutate(stage, round) {
  const { model } = stage;
  stage.keep(stage.step(() => model.deref(model.weaks.at(-3 - round))));
  stage.steal();
  const moved = model.stack.slice(-2).map((node) => model.hold(node));
  stage.step(() => model.truncate(model.stack.length - 2));
  for (const node of moved) stage.step(() => model.addRoot(node));
  stage.step(() => model.setRoot(model.roots.length - 1, moved[0]));
  stage.step(() => model.dropRoot(model.roots.length - 2));
  stage.step(() => model.dropWeak(0));
  stage.step(() => model.push(moved[1]));
  stage.step(() => model.setSlot(model.stack.length - 1, undefined));
  stage.step(() => model.truncate(model.stack.length - 1));
  stage.keep(moved[1]);
  for (const kind of stage.kinds) stage.keep(stage.make(kind));
}

/** A concurrent collector may end a cycle in every round, and later ones repeat the first few. */
function allocateGarbage(stage, rounds) {
  const lastCycle = stage.cycles.length + 4;
  for (let i = 0; i < rounds && stage.cycles.length < lastCycle; i++) {
    stage.make(stage.kinds[i % 2 ? 2 : 4]);
    stage.make();
    stage.safepoint();
  }
}

const OBSERVER = {};
const MARKING = ['preparing', 'marking'];

/** `options` are the heap's. */
export const SCENES = {
  'a cycle among stores and allocations': {
    play(stage) {
      populate(stage);
      delayNextMark(1);
      stage.collect();
      mutate(stage, 0);
      // More than the barrier's batch.
      const node = stage.keep(stage.chain());
      for (let i = 0; i < 260; i++) stage.step(() => node.link(1, node));
      stage.safepointsWhile(...MARKING);
      mutate(stage, 1);
      stage.safepointsWhile('sweeping');
    },
  },

  'a verified collectSync behind a cycle in flight': {
    options: { verify: true },
    play(stage) {
      populate(stage);
      stage.collect();
      mutate(stage, 0);
      stage.collectSync();
    },
  },

  'cycles that allocation starts, and a full heap': {
    options: { limit: '1MiB' },
    play(stage) {
      stage.keep(stage.chain());
      allocateGarbage(stage, 24);
      try {
        for (;;) stage.make(stage.kinds[2]);
      } catch (thrown) {
        if (thrown.code !== 'ERR_HEAP_EXHAUSTED') throw thrown;
      }
      stage.safepoint();
      allocateGarbage(stage, 1);
    },
  },

  'weak maps, a registry, and shapes that share blocks': {
    options: { verify: true },
    play(stage) {
      const { model } = stage;
      stage.step(() => model.addTable());
      const [table] = model.tables;
      const keys = [stage.keep(stage.make()), stage.keep(stage.make(stage.kinds[5])), stage.make()];
      for (const key of keys) {
        const value = stage.make(stage.rareKind());
        stage.step(() => model.enter(table, key, value));
        stage.step(() => model.register(key));
      }
      delayNextMark(1);
      stage.collect();
      stage.keep(stage.step(() => model.lookUp(table, keys[0])));
      stage.step(() => model.enter(table, keys[0], undefined));
      stage.step(() => model.unregister(model.mortals[0]));
      stage.safepointsWhile(...MARKING, 'sweeping');
    },
  },

  'turns of the event loop': {
    options: { auto: true },
    async play(stage) {
      populate(stage);
      stage.collect();
      stage.collect();
      await stage.settled();
    },
  },

  'turns that only serve collect()': {
    async play(stage) {
      stage.keep(stage.chain());
      stage.collect();
      await stage.settled();
    },
  },

  'chunks that come and go': {
    options: { limit: '16MiB' },
    play(stage) {
      for (let i = 0; i < 3; i++) stage.make(() => new ArrayNode(stage.heap, 400_000));
      const bytes = stage.make(stage.kinds[3]);
      const pin = stage.step(() => stage.heap.bytes.pin(bytes.ref));
      stage.step(() => pin.release());
      stage.collectSync();
      // In memory that was given back.
      stage.keep(stage.make(() => new ArrayNode(stage.heap, 700_000)));
    },
  },

  'a marker that fails, with an observer': {
    play(stage) {
      observers.add(OBSERVER);
      populate(stage);
      armFault('mark', 1);
      stage.collect();
      mutate(stage, 0);
      stage.safepointsWhile(...MARKING, 'sweeping');
    },
  },

  'a capture that fails': {
    play(stage) {
      populate(stage);
      for (const call of ['fork', 'mremap']) armFault(call, constants.errno.ENOMEM);
      stage.collectSync();
    },
  },

  'the first object of each kind': {
    needsNewHeap: true,
    play(stage) {
      stage.step(() => defineShape(stage.heap, 'Late', ['ref', 'u32']));
      for (const kind of stage.kinds) stage.keep(stage.make(kind));
    },
  },

  'minor cycles among stores': {
    play(stage) {
      stage.keep(stage.chain());
      stage.collectSync();
      for (let round = 0; round < 2; round++) {
        const orphan = stage.chain();
        stage.step(() => stage.model.addWeak(orphan));
        stage.keep(stage.chain());
        // Garbage fills the nursery, so that the safepoint starts a minor cycle.
        for (let i = 0; i < 3; i++) stage.make(stage.kinds[4]);
        stage.safepoint();
        stage.keep(stage.step(() => stage.model.deref(stage.model.weaks.at(-1))));
        stage.steal();
        stage.safepointsWhile(...MARKING, 'sweeping');
      }
    },
  },

  stress: {
    options: { stress: true, limit: '4MiB' },
    play(stage) {
      populate(stage);
      stage.safepoint();
    },
  },

  'closing in the middle of a mark': {
    play(stage) {
      stage.keep(stage.chain());
      delayNextMark(50);
      stage.collect();
      stage.close();
    },
  },
};
