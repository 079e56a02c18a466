import { Column } from '../graph/column.js';
import { HeapGraph } from '../graph/heap-graph.js';
import { NameColumn } from '../graph/name-column.js';
import { ROOT } from '../graph/tables.js';
import { countBits, findBit, hasBit } from '../heap/bits.js';
import type { HeapImage } from '../heap/image.js';

/** A bitmap of the refs that the roots reach. */
export function reachableRefs(image: HeapImage): Int32Array {
  const reached = new Int32Array(image.refLimit / 32);
  const pending: number[] = [];
  const reach = (ref: number): void => {
    if (hasBit(reached, ref)) return;
    reached[ref >>> 5] |= 1 << ref;
    pending.push(ref);
  };
  image.forEachRoot(reach);
  for (let ref = pending.pop(); ref !== undefined; ref = pending.pop())
    image.forEachRef(ref, reach);
  return reached;
}

/** Numbers the set bits from 1, in order. */
function nodeNumbering(reached: Int32Array): (ref: number) => number {
  const before = new Uint32Array(reached.length);
  for (let word = 0, count = 0; word < reached.length; word++) {
    if (reached[word] === 0) continue;
    before[word] = count;
    count += countBits(reached[word]);
  }
  return (ref) => before[ref >>> 5] + countBits(reached[ref >>> 5] << (31 - (ref & 31)));
}

/** The graph of what is reachable. It keeps nothing of the image. */
export function graphOfImage(image: HeapImage, reached = reachableRefs(image)): HeapGraph {
  const nodeOf = nodeNumbering(reached);
  const [refs, nodeBytes, firstEdge, edgeTarget] = Array.from({ length: 4 }, () => new Column());
  const [nodeNames, edgeNames] = [new NameColumn(), new NameColumn()];
  const addNode = (ref: number, name: string, bytes: number): void => {
    refs.push(ref);
    nodeNames.push(name);
    nodeBytes.push(bytes);
    firstEdge.push(edgeTarget.length);
  };
  const addEdge = (target: number, name: string | number): void => {
    edgeTarget.push(nodeOf(target));
    edgeNames.push(name);
  };

  addNode(0, '(root)', 0);
  image.forEachRoot((ref, kind, slot) => addEdge(ref, kind === 'root' ? kind : slot));
  const { refLimit } = image;
  for (
    let ref = findBit(reached, 0, refLimit);
    ref < refLimit;
    ref = findBit(reached, ref + 1, refLimit)
  ) {
    addNode(ref, image.typeOf(ref).name, image.sizeOf(ref));
    image.forEachRef(ref, addEdge);
  }
  firstEdge.push(edgeTarget.length);
  return new HeapGraph({
    virtualRoot: true,
    nodeBytes: nodeBytes.values,
    firstEdge: firstEdge.uint32Values,
    edgeTarget: edgeTarget.uint32Values,
    edgeKind: new Uint8Array(edgeTarget.length),
    ...naming(refs, nodeNames, edgeNames),
  });
}

/** This is a function of its own so that its closures do not keep the image alive. */
function naming(refs: Column, nodeNames: NameColumn, edgeNames: NameColumn) {
  return {
    nameOf: (node: number) => nodeNames.at(node),
    idOf: (node: number) => refs.at(node),
    edgeNameOf(edge: number, from: number): string {
      const name = edgeNames.at(edge);
      return from === ROOT && name !== 'root' ? `stack${name}` : name;
    },
  };
}
