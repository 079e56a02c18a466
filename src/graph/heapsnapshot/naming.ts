import type { Numbers } from '../column.js';
import { type GraphTables, NONE } from '../tables.js';
import type { Header } from './header.js';
import type { StringTable } from './strings.js';

/** The fields of a `.heapsnapshot` that only describe nodes and edges. */
export interface Columns {
  readonly header: Header;
  readonly strings: StringTable;
  readonly nodeType: Numbers;
  readonly nodeName: Numbers;
  readonly nodeId: Numbers;
  readonly edgeType: Numbers;
  readonly edgeName: Numbers;
}

const MAX_CACHED_NAMES = 1 << 16;

/** Julia writes -1, as an unsigned number, where it does not know an edge's name or index. */
export function isUnknown(nameOrIndex: number): boolean {
  return nameOrIndex >= NONE || nameOrIndex === -1;
}

/** For each edge type, whether `name_or_index` is an index. */
export function indexedTypes({ edge }: Header): boolean[] {
  return edge.typeNames.map((type) => type === 'element' || type === 'hidden');
}

/**
 * An object is counted under its constructor's name. Anything else is counted under its type, as
 * in `(string)`, so that neither the class `User` nor the string "User" passes for an instance.
 */
export function naming(
  columns: Columns,
): Pick<GraphTables, 'nameOf' | 'labelOf' | 'idOf' | 'edgeNameOf'> {
  const { header, strings, nodeType, nodeName, nodeId, edgeType, edgeName } = columns;
  const indexed = indexedTypes(header);
  const groupOfType = header.node.typeNames.map((type) =>
    type === 'object' || type === 'native' ? undefined : `(${type})`,
  );
  const cache = new Map<number, string>();
  const className = (index: number): string => {
    let name = cache.get(index);
    if (name === undefined) {
      if (cache.size === MAX_CACHED_NAMES) cache.clear();
      name = strings.at(index) || '(unnamed)';
      cache.set(index, name);
    }
    return name;
  };
  return {
    nameOf: (node) => groupOfType[nodeType[node]] ?? className(nodeName[node]),
    labelOf: (node) => groupOfType[nodeType[node]] && strings.at(nodeName[node]),
    idOf: (node) => nodeId[node],
    edgeNameOf(edge) {
      if (isUnknown(edgeName[edge])) return '[?]';
      return indexed[edgeType[edge]] ? `[${edgeName[edge]}]` : strings.at(edgeName[edge]);
    },
  };
}
