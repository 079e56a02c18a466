import { Layout } from '../base/layout.js';
import { graphOfImage, reachableRefs } from '../collect/image-graph.js';
import { hasBit } from '../heap/bits.js';
import type { HeapImage } from '../heap/image.js';
import type { Heap } from '../heap.js';
import type { Leak } from './errors.js';
import { findLeaks } from './leaks.js';

function liveImage(heap: Heap): HeapImage {
  const outline = heap.outline();
  return outline.read(outline.ranges);
}

/**
 * Finds what has become reachable in a forkmark heap. It traces the heap itself and is never a
 * safepoint, so it works alike under every collector, `none` included, and in mid-cycle.
 */
export class HeapWatch {
  /** A bitmap of the objects that were reachable at the start and have not been freed since. */
  private readonly old: Int32Array;

  constructor(private readonly heap: Heap) {
    this.old = reachableRefs(liveImage(heap));
    this.heap.store.sweepWatchers.add(this.forgetFreed);
  }

  stop(): void {
    this.heap.store.sweepWatchers.delete(this.forgetFreed);
  }

  leaks(): Leak[] {
    const { old } = this;
    const image = liveImage(this.heap);
    const reached = reachableRefs(image);
    if (reached.every((bits, word) => (bits & ~(old[word] ?? 0)) === 0)) return [];
    const graph = graphOfImage(image, reached);
    const { idOf, nameOf } = graph.tables;
    return findLeaks(graph, (node) =>
      hasBit(old, idOf(node) as number) ? undefined : nameOf(node),
    );
  }

  /** Or a new object in a freed slot would pass for the old one. */
  private readonly forgetFreed = (block: number): void => {
    const first = block * Layout.BlockBitmapWords;
    const end = Math.min(first + Layout.BlockBitmapWords, this.old.length);
    const { marks, spared } = this.heap.store.memory;
    for (let word = first; word < end; word++) this.old[word] &= marks[word] | spared[word];
  };
}
