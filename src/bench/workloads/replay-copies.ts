import type { Ref } from '../../base/ref.js';
import type { Heap } from '../../heap.js';
import { mix } from './checksum.js';
import { type ReplayPlan, rowLength } from './replay-plan.js';

const NOT_A_ROOT = -1;

/** Copies of a plan's graph in a heap. They allocate nothing there but the plan's objects. */
export class GraphCopies {
  /** The ref of each object, copy after copy. It is no root: only the graph's edges keep them. */
  private readonly refs: Ref[];
  /** Each object's place among the plan's roots. A copy's roots lie together on the heap's stack. */
  private readonly rootPlaces: Int32Array;
  private readonly stackBase: number;

  constructor(
    private readonly heap: Heap,
    private readonly plan: ReplayPlan,
    count: number,
  ) {
    this.refs = new Int32Array(count * plan.objects) as unknown as Ref[];
    this.rootPlaces = new Int32Array(plan.objects).fill(NOT_A_ROOT);
    plan.roots.forEach((object, place) => {
      this.rootPlaces[object] = place;
    });
    this.stackBase = heap.stack.height;
    for (let copy = 0; copy < count; copy++) this.build(copy * plan.objects);
  }

  /** A fresh object like this one. Nothing points to it, and no old object is written. */
  duplicate(copy: number, object: number): Ref {
    const { heap, plan } = this;
    const old = this.refs[copy * plan.objects + object];
    const fresh = this.allocate(object);
    for (let slot = 0; slot < rowLength(plan.targets, object); slot++) {
      heap.arrays.set(fresh, slot, heap.arrays.get(old, slot));
    }
    return fresh;
  }

  /** Stores one of an object's edges again, which a snapshot and a barrier both pay for. */
  rewrite(copy: number, object: number, slot: number): void {
    const { arrays } = this.heap;
    const ref = this.refs[copy * this.plan.objects + object];
    arrays.set(ref, slot, arrays.get(ref, slot));
  }

  /** Puts a fresh object in the place of this one, which becomes garbage. */
  renew(copy: number, object: number): void {
    const { heap, plan, refs } = this;
    const { holders, holderSlots } = plan;
    const base = copy * plan.objects;
    const fresh = this.duplicate(copy, object);
    refs[base + object] = fresh;
    for (let at = holders.first[object]; at < holders.first[object + 1]; at++) {
      heap.arrays.set(refs[base + holders.items[at]], holderSlots[at], fresh);
    }
    const place = this.rootPlaces[object];
    if (place !== NOT_A_ROOT)
      heap.stack.set(this.stackBase + copy * plan.roots.length + place, fresh);
  }

  /** Folds in each object's length, and whether each of its edges leads where the file says. */
  mixInto(hash: number, copy: number): number {
    const { arrays, bytes } = this.heap;
    const { objects, targets } = this.plan;
    const base = copy * objects;
    let mixed = hash;
    for (let object = 0; object < objects; object++) {
      const ref = this.refs[base + object];
      const edges = rowLength(targets, object);
      mixed = mix(mixed, edges > 0 ? arrays.length(ref) : bytes.length(ref));
      for (let slot = 0; slot < edges; slot++) {
        const target = targets.items[targets.first[object] + slot];
        mixed = mix(mixed, arrays.get(ref, slot) === this.refs[base + target] ? target : -1);
      }
    }
    return mixed;
  }

  private allocate(object: number): Ref {
    const { lengths, targets } = this.plan;
    return rowLength(targets, object) > 0
      ? this.heap.arrays.alloc(lengths[object])
      : this.heap.bytes.alloc(lengths[object]);
  }

  private build(base: number): void {
    const { heap, refs } = this;
    const { objects, targets, roots } = this.plan;
    for (let object = 0; object < objects; object++) refs[base + object] = this.allocate(object);
    for (let object = 0; object < objects; object++) {
      for (let slot = 0; slot < rowLength(targets, object); slot++) {
        const target = targets.items[targets.first[object] + slot];
        heap.arrays.set(refs[base + object], slot, refs[base + target]);
      }
    }
    for (const root of roots) heap.stack.push(refs[base + root]);
  }
}
