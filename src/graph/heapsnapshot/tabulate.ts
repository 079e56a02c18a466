// From the file's flat arrays to checked columns.
import type { NumberList } from '../number-list.js';
import { EdgeKind, type GraphTables, NONE } from '../tables.js';
import type { Header } from './header.js';
import { type Columns, indexedTypes, naming } from './naming.js';
import { inconsistent, Records } from './records.js';
import type { StringTable } from './strings.js';
import { markWeakMapEdges } from './weak-maps.js';

export interface Sections {
  readonly snapshot: Header;
  readonly nodes: NumberList;
  readonly edges: NumberList;
  readonly strings: StringTable;
}

function findFirstEdges(nodes: Records, edgeCount: number): Uint32Array {
  const counts = nodes.integers('edge_count');
  const firstEdge = new Uint32Array(nodes.count + 1);
  for (let node = 0; node < nodes.count; node++) {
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
  const targets = new Uint32Array(edges.count);
  edges.indices('to_node', targets, count * stride, "numbers in 'nodes'");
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
    if (edgeName[edge] >= stringCount && edgeName[edge] !== NONE && !indexed[edgeType[edge]]) {
      throw edges.badField(edge, 'name_or_index', `but there are only ${stringCount} strings`);
    }
  }
  return kinds;
}

export function tabulate(sections: Sections): GraphTables {
  const { snapshot: header, strings } = sections;
  const nodes = new Records(header.node, sections.nodes);
  const edges = new Records(header.edge, sections.edges);
  if (nodes.count === 0) throw inconsistent("'nodes' is empty, so there is no root");
  const columns: Columns = {
    header,
    strings,
    nodeType: nodes.types(),
    nodeName: nodes.indices('name', new Uint32Array(nodes.count), strings.length, 'strings'),
    nodeId: nodes.integers('id'),
    edgeType: edges.types(),
    edgeName: edges.clamped('name_or_index'),
  };
  const firstEdge = findFirstEdges(nodes, edges.count);
  const edgeKind = findKinds(edges, columns);
  return {
    virtualRoot: false,
    nodeBytes: nodes.integers('self_size'),
    firstEdge,
    edgeTarget: findTargets(edges, nodes),
    edgeKind,
    weakMapTableOf: markWeakMapEdges(columns, firstEdge, edgeKind),
    ...naming(columns),
  };
}
