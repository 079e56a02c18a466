// This thread's open heaps. The list is weak, so that a forgotten heap can still be finalised.
import type { Heap } from '../heap.js';

const heaps = new Set<WeakRef<Heap>>();

export function rememberHeap(heap: Heap): void {
  heaps.add(new WeakRef(heap));
}

export function forgetHeap(heap: Heap): void {
  for (const entry of heaps) {
    if ((entry.deref() ?? heap) === heap) heaps.delete(entry);
  }
}

export function openHeaps(): Heap[] {
  return [...heaps].flatMap((entry) => entry.deref() ?? []);
}
