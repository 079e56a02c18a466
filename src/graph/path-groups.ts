import type { HeapGraph, RetainingStep } from './heap-graph.js';
import { internalStepsTo } from './internal-steps.js';
import { PathPatterns } from './path-patterns.js';
import { NONE } from './tables.js';

/** Nodes that are held in the same way. */
export interface PathGroup {
  readonly count: number;
  readonly retainedBytes: number;
  /** To the one nearest to the root. */
  readonly path: RetainingStep[];
  /** How many steps at the start of `path` lie inside V8 or Node. */
  readonly internalSteps: number;
}

/** How many groups there are, and the `limit` with the most nodes. Nearer nodes must come first. */
export function groupByPath(
  graph: HeapGraph,
  nodes: Uint32Array,
  limit: number,
): { groupCount: number; groups: PathGroup[] } {
  const { patternOf } = new PathPatterns(graph.tables, graph.reach);
  const byPattern = new Map<number, { index: number; nearest: number; count: number }>();
  const groupOf = new Uint32Array(patternOf.length).fill(NONE);
  for (const node of nodes) {
    const group = byPattern.get(patternOf[node]) ?? {
      index: byPattern.size,
      nearest: node,
      count: 0,
    };
    byPattern.set(patternOf[node], group);
    group.count++;
    groupOf[node] = group.index;
  }
  const retained = graph.retainedByGroups(groupOf, byPattern.size);
  const groups = [...byPattern.values()]
    .sort((a, b) => b.count - a.count || retained[b.index] - retained[a.index])
    .slice(0, limit)
    .map(({ index, nearest, count }) => ({
      count,
      retainedBytes: retained[index],
      path: graph.pathTo(nearest),
      internalSteps: internalStepsTo(graph, nearest),
    }));
  return { groupCount: byPattern.size, groups };
}
