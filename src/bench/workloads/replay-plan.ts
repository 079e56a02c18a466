import type { HeapGraph } from '../../graph/heap-graph.js';
import { EdgeKind, NONE, ROOT } from '../../graph/tables.js';

/** Rows of numbers in two flat arrays: row `r` is `items[first[r]]` up to `items[first[r + 1]]`. */
interface Rows {
  readonly first: Uint32Array;
  readonly items: Uint32Array;
}

/** The reachable part of a file's graph, as objects numbered from 0. */
export interface ReplayPlan {
  readonly objects: number;
  /** A length is in slots for an object with edges, which becomes a ref array, or else in bytes. */
  readonly lengths: Float64Array;
  /** For each object, the objects that its slots point to. */
  readonly targets: Rows;
  /** For each object, the objects that point to it; `holderSlots` says from which slot. */
  readonly holders: Rows;
  readonly holderSlots: Uint32Array;
  readonly roots: readonly number[];
}

export const rowLength = ({ first }: Rows, row: number): number => first[row + 1] - first[row];

function invert(targets: Rows, objects: number): Pick<ReplayPlan, 'holders' | 'holderSlots'> {
  const first = new Uint32Array(objects + 1);
  for (const target of targets.items) first[target + 1]++;
  for (let object = 0; object < objects; object++) first[object + 1] += first[object];
  const items = new Uint32Array(targets.items.length);
  const holderSlots = new Uint32Array(targets.items.length);
  const filled = first.slice();
  for (let object = 0; object < objects; object++) {
    for (let slot = 0; slot < rowLength(targets, object); slot++) {
      const at = filled[targets.items[targets.first[object] + slot]]++;
      items[at] = object;
      holderSlots[at] = slot;
    }
  }
  return { holders: { first, items }, holderSlots };
}

export function planReplay({ objects: nodes, tables }: HeapGraph): ReplayPlan {
  const objectOf = new Uint32Array(tables.nodeBytes.length).fill(NONE);
  nodes.forEach((node, object) => {
    objectOf[node] = object;
  });
  function forEachTarget(node: number, visit: (object: number) => void): void {
    for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
      const target = objectOf[tables.edgeTarget[edge]];
      if (tables.edgeKind[edge] !== EdgeKind.Weak && target !== NONE) visit(target);
    }
  }

  const first = new Uint32Array(nodes.length + 1);
  const items = new Uint32Array(tables.edgeTarget.length);
  const lengths = new Float64Array(nodes.length);
  let edges = 0;
  nodes.forEach((node, object) => {
    forEachTarget(node, (target) => {
      items[edges++] = target;
    });
    first[object + 1] = edges;
    const slots = edges - first[object];
    // Four of the node's bytes go to the length word.
    const bodyBytes = Math.max(0, tables.nodeBytes[node] - 4);
    lengths[object] = slots === 0 ? bodyBytes : Math.max(slots, Math.ceil(bodyBytes / 4));
  });

  const roots = new Set<number>();
  if (tables.virtualRoot) forEachTarget(ROOT, (object) => roots.add(object));
  else roots.add(objectOf[ROOT]);
  const targets = { first, items: items.subarray(0, edges) };
  return {
    objects: nodes.length,
    lengths,
    targets,
    ...invert(targets, nodes.length),
    roots: [...roots],
  };
}
