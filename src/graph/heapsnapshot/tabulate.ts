// From the file's flat arrays to checked columns.
import { EdgeKind, type GraphTables } from '../tables.js';
import type { Header } from './header.js';
import { type Columns, indexedTypes, isUnknown, naming } from './naming.js';
import { inconsistent, type Records } from './records.js';
import type { StringTable } from './strings.js';
import { markWeakMapEdges } from './weak-maps.js';

interface Sections {
  readonly header: Header;
  readonly nodes: Records;
  readonly edges: Records;
  readonly strings: StringTable;
}

function findFirstEdges(nodes: Records, edgeCount: number): Uint32Array {
  const counts = nodes.whole('edge_count');
  const firstEdge = new Uint32Array(counts.length + 1);
  for (let node = 0; node < counts.length; node++) {
    if (firstEdge[node] + counts[node] > edgeCount) {
      throw nodes.badField(node, 'edge_count', `which runs past the last of ${edgeCount} edges`);
    }
    firstEdge[node + 1] = firstEdge[node] + counts[node];
  }
  if (firstEdge[nodes.count] !== edgeCount) {
    throw inconsistent(
      `the edge_count fields in 'nodes' add up to ${firstEdge[nodes.count]}, but 'edges' holds ${edgeCount}`,
    );
  }
  return firstEdge;
}

function findTargets(edges: Records, { count, stride }: Records): Uint32Array {
  edges.indices('to_node', count * stride, "numbers in 'nodes'");
  const targets = edges.column('to_node').uint32Values;
  for (let edge = 0; edge < targets.length; edge++) {
    const node = (targets[edge] / stride) >>> 0;
    if (node * stride !== targets[edge]) {
      throw edges.badField(edge, 'to_node', `which is not where a node of ${stride} fields starts`);
    }
    targets[edge] = node;
  }
  return targets;
}

function findKinds(edges: Records, { header, strings, edgeType, edgeName }: Columns): Uint8Array {
  const indexed = indexedTypes(header);
  const weakType = header.edge.typeNames.indexOf('weak');
  const stringCount = strings.length;
  const kinds = new Uint8Array(edges.count);
  for (let edge = 0; edge < kinds.length; edge++) {
    if (edgeType[edge] === weakType) kinds[edge] = EdgeKind.Weak;
    const name = edgeName[edge];
    if (
      (name >>> 0 !== name || name >= stringCount) &&
      !indexed[edgeType[edge]] &&
      !isUnknown(name)
    ) {
      throw edges.badField(edge, 'name_or_index', `but there are ${stringCount} strings`);
    }
  }
  return kinds;
}

export function tabulate({ header, nodes, edges, strings }: Sections): GraphTables {
  nodes.checkCount();
  edges.checkCount();
  if (nodes.count === 0) throw inconsistent("'nodes' is empty, so there is no root");
  const columns: Columns = {
    header,
    strings,
    nodeType: nodes.indices('type', header.node.typeNames.length, 'types at most'),
    nodeName: nodes.indices('name', strings.length, 'strings'),
    nodeId: nodes.whole('id', 2 ** 64),
    detachedness: header.node.fields.includes('detachedness')
      ? nodes.column('detachedness').values
      : undefined,
    edgeType: edges.indices('type', header.edge.typeNames.length, 'types'),
    edgeName: edges.column('name_or_index').values,
  };
  const firstEdge = findFirstEdges(nodes, edges.count);
  const edgeKind = findKinds(edges, columns);
  return {
    virtualRoot: false,
    nodeBytes: nodes.whole('self_size'),
    firstEdge,
    edgeTarget: findTargets(edges, nodes),
    edgeKind,
    weakMapTableOf: markWeakMapEdges(columns, firstEdge, edgeKind),
    ...naming(columns),
  };
}
