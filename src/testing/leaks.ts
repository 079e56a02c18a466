import type { HeapGraph } from '../graph/heap-graph.js';
import type { Leak } from './errors.js';

/** Groups the reachable nodes that `leakNameOf` names. The nearest to the root speaks for each. */
export function findLeaks(
  graph: HeapGraph,
  leakNameOf: (node: number) => string | undefined,
): Leak[] {
  const groups = new Map<string, { nearest: number; count: number }>();
  for (const node of graph.objects) {
    const name = leakNameOf(node);
    if (name === undefined) continue;
    const group = groups.get(name) ?? { nearest: node, count: 0 };
    group.count++;
    groups.set(name, group);
  }
  return [...groups].map(([name, { nearest, count }]) => ({
    name,
    count,
    path: graph.pathTo(nearest),
  }));
}
