import { cached } from '../../base/cached.js';
import type { Numbers } from '../column.js';
import type { DetailedTables } from '../details.js';
import { NONE } from '../tables.js';
import type { Header } from './header.js';
import type { StringTable } from './strings.js';

/** The fields of a `.heapsnapshot` that only describe nodes and edges. */
export interface Columns {
  readonly header: Header;
  readonly strings: StringTable;
  readonly nodeType: Numbers;
  readonly nodeName: Numbers;
  readonly nodeId: Numbers;
  readonly detachedness: Numbers | undefined;
  readonly edgeType: Numbers;
  readonly edgeName: Numbers;
}

const MAX_CACHED_NAMES = 1 << 16;
const DETACHED = 2;

/** Julia writes -1, as an unsigned number, where it does not know an edge's name or index. */
export function isUnknown(nameOrIndex: number): boolean {
  return nameOrIndex >= NONE || nameOrIndex === -1;
}

/** For each edge type, whether `name_or_index` is an index. */
export function indexedTypes({ edge }: Header): boolean[] {
  return edge.typeNames.map((type) => type === 'element' || type === 'hidden');
}

/** A browser names an element by its start tag, attributes and all, and V8 may add a scope's id. */
function classOf(name: string): string {
  const element = /^((?:Detached )?<[a-z][^\s>]*) [^\s=]+=/i.exec(name);
  if (element) return `${element[1]}>`;
  return name.startsWith('system / Context / ') ? 'system / Context' : name || '(unnamed)';
}

/**
 * An object is counted under its constructor's name. Anything else is counted under its type, as
 * in `(string)`, so that neither the class `User` nor the string "User" passes for an instance.
 */
export function naming(
  columns: Columns,
): Pick<DetailedTables, 'nameOf' | 'labelOf' | 'idOf' | 'edgeNameOf' | 'edgeTypeOf'> {
  const { header, strings, nodeType, nodeName, nodeId, detachedness, edgeType, edgeName } = columns;
  const indexed = indexedTypes(header);
  const groupOfType = header.node.typeNames.map((type) =>
    type === 'object' || type === 'native' ? undefined : `(${type})`,
  );
  const textAt = cached((index: number) => strings.at(index), MAX_CACHED_NAMES);
  const classAt = cached((index: number) => classOf(strings.at(index)), MAX_CACHED_NAMES);
  return {
    nameOf(node) {
      const group = groupOfType[nodeType[node]];
      if (group !== undefined) return group;
      const name = classAt(nodeName[node]);
      // Node.js sets the field too, for any native object that only JavaScript keeps alive.
      const isDetached = detachedness?.[node] === DETACHED && !/^(Detached |Node \/ )/.test(name);
      return isDetached ? `Detached ${name}` : name;
    },
    labelOf(node) {
      const text = textAt(nodeName[node]);
      const saysMore = groupOfType[nodeType[node]] || (text && text !== classAt(nodeName[node]));
      return saysMore ? text : undefined;
    },
    edgeTypeOf: (edge) => header.edge.typeNames[edgeType[edge]],
    idOf: (node) => nodeId[node],
    edgeNameOf(edge) {
      if (isUnknown(edgeName[edge])) return '[?]';
      return indexed[edgeType[edge]] ? `[${edgeName[edge]}]` : textAt(edgeName[edge]);
    },
  };
}
