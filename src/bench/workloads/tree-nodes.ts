// The two kinds of 32-byte node that the tree is built from.
import type { Ref } from '../../base/ref.js';
import type { Heap } from '../../heap.js';

interface Slot<Value> {
  get(node: Ref): Value;
  set(node: Ref, value: Value): void;
}

export interface TreeNodes {
  readonly Node: { alloc(): Ref };
  readonly left: Slot<Ref>;
  readonly right: Slot<Ref>;
  readonly value: Slot<number>;
}

/** A mixed node has two refs, and 24 bytes of numbers. */
export function mixedNodes(heap: Heap): TreeNodes {
  const Node = heap.shape('Node', {
    left: 'ref',
    right: 'ref',
    value: 'i32',
    // Unused data, which brings a node to 32 bytes.
    tag: 'i32',
    x: 'f64',
    y: 'f64',
  });
  return { Node, ...Node.fields };
}

export const ATOM_MASK = 0xff;

/** A node is eight refs, so `split` sets nothing aside. A value's low bits pick one of 256 atoms. */
export function refNodes(heap: Heap): TreeNodes {
  const Atom = heap.shape('Atom', { id: 'i32' });
  const Node = heap.shape('RefNode', {
    left: 'ref',
    right: 'ref',
    atom: 'ref',
    // These fields stay null, and bring a node to 32 bytes.
    a: 'ref',
    b: 'ref',
    c: 'ref',
    d: 'ref',
    e: 'ref',
  });
  const { id } = Atom.fields;
  const { left, right, atom } = Node.fields;
  const atoms = Array.from({ length: ATOM_MASK + 1 }, (_, index) => {
    const { ref } = heap.root(Atom.alloc());
    id.set(ref, index);
    return ref;
  });
  const value: Slot<number> = {
    get: (node) => id.get(atom.get(node)),
    set: (node, number) => atom.set(node, atoms[number & ATOM_MASK]),
  };
  return { Node, left, right, value };
}
