// Marks in short steps on the program's own thread. The write barrier keeps all that was reachable
// when the mark began (Yuasa's snapshot at the beginning), so the roots are read only once.
import type { Ref } from '../../base/ref.js';
import { defineCollector } from './definition.js';

export const incremental = defineCollector({
  name: 'incremental',
  create(heap) {
    /** The objects that are marked and not yet scanned. */
    const grey: Ref[] = [];
    const shade = (ref: Ref): void => {
      if (heap.mark(ref)) grey.push(ref);
    };
    return {
      begin() {
        grey.length = 0;
        heap.forEachRoot(shade);
      },
      step: (budgetMs) => heap.trace(grey.splice(0), budgetMs),
      onStore(_holder, oldRef) {
        if (heap.marking) shade(oldRef);
      },
    };
  },
});
