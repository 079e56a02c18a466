// Collectors in TypeScript for tests. The built-in ones are slowed down, since on a small heap they
// complete each mark in its first step, and the program would never run in the middle of one.
import { defineCollector } from 'forkmark';
import { COLLECTORS } from '../../dist/collect/collectors.js';

/** `change` gets the collector's hooks, and returns those that replace them. */
function altered(name, change) {
  const { definition } = COLLECTORS[name];
  return defineCollector({
    ...definition,
    create(heap, parameters) {
      const hooks = definition.create(heap, parameters);
      return { ...hooks, ...change(hooks) };
    },
  });
}

/**
 * Most steps do nothing, the others as little as they can, and a few calls throw. A barrier that
 * has thrown hears no more stores until the next `begin`.
 */
export function hesitant(name, random) {
  let isDeaf = false;
  return altered(name, ({ begin, step, onStore }) => ({
    begin(cycle) {
      isDeaf = false;
      begin(cycle);
    },
    step() {
      if (random.int(200) === 0) throw new Error('a step gave up');
      return random.int(8) === 0 && step(0);
    },
    onStore(holder, oldRef, newRef) {
      if (isDeaf) return;
      isDeaf = random.int(100_000) === 0;
      if (isDeaf) throw new Error('the barrier gave up');
      onStore(holder, oldRef, newRef);
    },
  }));
}

/** The first step of each mark does nothing. A nursery is as small as it can be. */
export const twoStepped = (name) =>
  altered(name, ({ begin, step, nurseryBytes }) => {
    let steps = 0;
    return {
      nurseryBytes: nurseryBytes && 2 ** 16,
      begin(cycle) {
        steps = 0;
        begin(cycle);
      },
      step: (budgetMs) => steps++ > 0 && step(budgetMs),
    };
  });

/** The manual's first collector, which marks in JavaScript. `change` may replace its hooks. */
export const textbook = (change = () => ({})) =>
  defineCollector({
    name: 'mine',
    create(heap) {
      const grey = [];
      const reach = (ref) => {
        if (heap.mark(ref)) grey.push(ref);
      };
      const hooks = {
        begin: () => heap.forEachRoot(reach),
        step() {
          for (let left = 500; left > 0 && grey.length > 0; left--)
            heap.forEachRef(grey.pop(), reach);
          return grey.length === 0;
        },
        onStore(_holder, oldRef) {
          if (heap.marking) reach(oldRef);
        },
      };
      return { ...hooks, ...change(hooks, heap) };
    },
  });
