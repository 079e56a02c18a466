// What `forkmark inspect` finds. Printed as JSON, its keys keep this order.
import { ForkmarkError } from '../base/errors.js';
import { nearestName } from '../base/names.js';
import type { CensusEntry, GrowthEntry } from './census.js';
import { type GrownContainer, grownContainers } from './containers.js';
import { CLOSURE } from './details.js';
import type { GraphSummary, HeapGraph, Retainer, RetainingStep } from './heap-graph.js';
import { groupByPath, type PathGroup } from './path-groups.js';
import { printable } from './path-text.js';

export interface Explanation {
  readonly name: string;
  readonly matchedBy: 'name' | 'id' | 'label';
  /** How many reachable nodes match. `path` leads to the one nearest to the root. */
  readonly count: number;
  readonly path: RetainingStep[];
  readonly groupCount: number;
  /** The largest of them. */
  readonly groups: PathGroup[];
}

export interface Inspection extends GraphSummary {
  readonly warnings: string[];
  readonly why?: Explanation;
  readonly containerCount?: number;
  /** Those of them that grew most. */
  readonly containers?: GrownContainer[];
  readonly growth?: GrowthEntry[];
  readonly census: CensusEntry[];
  readonly largest: Retainer[];
}

function nothingNamed(name: string, census: readonly CensusEntry[]): ForkmarkError {
  const names = census.map((entry) => entry.name);
  const nearest = nearestName(name, names);
  const hint = nearest === undefined ? '' : ` Did you mean '${printable(nearest)}'?`;
  return new ForkmarkError(
    'ERR_NOT_REACHABLE',
    `Nothing reachable is named '${printable(name)}'.${hint}`,
  );
}

/** `query` is tried as a census name, as one in another letter case, then as an id or a label. */
function explain(
  graph: HeapGraph,
  query: string,
  census: readonly CensusEntry[],
  paths: number,
): Explanation {
  const { tables, objects } = graph;
  const entry =
    census.find(({ name }) => name === query) ??
    census.find(({ name }) => name.toLowerCase() === query.toLowerCase());
  const byId = (node: number): boolean => `@${tables.idOf(node)}` === query;
  const byLabel = (node: number): boolean => tables.labelOf?.(node) === query;
  const matches: [Explanation['matchedBy'], () => Uint32Array][] = [
    ['name', () => graph.nodesNamed(entry?.name ?? query)],
    ['id', () => (query.startsWith('@') ? objects.filter(byId) : new Uint32Array())],
    ['label', () => objects.filter(byLabel)],
  ];
  for (const [matchedBy, find] of matches) {
    const found = find();
    if (found.length === 0) continue;
    // A function's name is also a string in the heap, which is not what the user asks about.
    const functions = found.filter((node) => tables.nameOf(node) === CLOSURE);
    const nodes = functions.length > 0 ? functions : found;
    return {
      name: entry?.name ?? query,
      matchedBy,
      count: nodes.length,
      path: graph.pathTo(nodes[0]),
      ...groupByPath(graph, nodes, paths),
    };
  }
  throw nothingNamed(query, census);
}

export function inspectGraph(
  graph: HeapGraph,
  {
    why,
    earlier,
    top,
    paths = top,
  }: { why?: string; earlier?: HeapGraph; top: number; paths?: number },
): Inspection {
  const census = graph.census();
  return {
    ...graph.summary(),
    warnings: [
      ...graph.warnings,
      ...(earlier?.warnings.map((warning) => `In the earlier file: ${warning}`) ?? []),
    ],
    why: why === undefined ? undefined : explain(graph, why, census, paths),
    ...(earlier && grownContainers(earlier, graph, paths)),
    growth: earlier && graph.growthSince(earlier),
    census,
    largest: graph.largest({ limit: top }),
  };
}
