// What `forkmark inspect` finds. Printed as JSON, its keys keep this order.
import { ForkmarkError } from '../base/errors.js';
import { nearestName } from '../base/names.js';
import type { CensusEntry, GrowthEntry } from './census.js';
import type { GraphSummary, HeapGraph, Retainer, RetainingStep } from './heap-graph.js';
import { printable } from './path-text.js';

export interface Explanation {
  readonly name: string;
  readonly matchedBy: 'name' | 'id' | 'label';
  /** How many reachable nodes match. `path` leads to the one nearest to the root. */
  readonly count: number;
  readonly path: RetainingStep[];
}

export interface Inspection extends GraphSummary {
  readonly warnings: string[];
  readonly why?: Explanation;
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
function explain(graph: HeapGraph, query: string, census: readonly CensusEntry[]): Explanation {
  const { tables, objects } = graph;
  const entry =
    census.find(({ name }) => name === query) ??
    census.find(({ name }) => name.toLowerCase() === query.toLowerCase());
  const byId = (node: number): boolean => `@${tables.idOf(node)}` === query;
  const byLabel = (node: number): boolean => tables.labelOf?.(node) === query;
  const matches: [Explanation['matchedBy'], () => Uint32Array][] = [
    ['name', () => (entry ? graph.nodesNamed(entry.name) : new Uint32Array())],
    ['id', () => (query.startsWith('@') ? objects.filter(byId) : new Uint32Array())],
    ['label', () => objects.filter(byLabel)],
  ];
  for (const [matchedBy, find] of matches) {
    const nodes = find();
    if (nodes.length === 0) continue;
    // A function's name is also a string in the heap, which is not what the user asks about.
    const node = nodes.find((match) => tables.nameOf(match) === '(closure)') ?? nodes[0];
    return { name: entry?.name ?? query, matchedBy, count: nodes.length, path: graph.pathTo(node) };
  }
  throw nothingNamed(query, census);
}

export function inspectGraph(
  graph: HeapGraph,
  { why, earlier, top }: { why?: string; earlier?: HeapGraph; top: number },
): Inspection {
  const census = graph.census();
  return {
    ...graph.summary(),
    warnings: [
      ...graph.warnings,
      ...(earlier?.warnings.map((warning) => `In the earlier file: ${warning}`) ?? []),
    ],
    why: why === undefined ? undefined : explain(graph, why, census),
    growth: earlier && graph.growthSince(earlier),
    census,
    largest: graph.largest({ limit: top }),
  };
}
