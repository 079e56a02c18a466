// Heap snapshots written from a model: a list of { name, type?, size?, edges? }, the root first.
// An edge is a node's index, or { to, type?, name? }.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readGraphChunks } from '../../dist/graph/read.js';

export const V8 = {
  nodeFields: ['type', 'name', 'id', 'self_size', 'edge_count', 'trace_node_id', 'detachedness'],
  nodeTypes: ['hidden', 'array', 'string', 'object', 'code', 'closure', 'native', 'synthetic'],
  edgeFields: ['type', 'name_or_index', 'to_node'],
  edgeTypes: ['context', 'element', 'property', 'internal', 'hidden', 'shortcut', 'weak'],
  firstId: 1,
};

export const edgesOf = (node) =>
  (node.edges ?? []).map((edge, index) => ({
    type: 'property',
    name: `field${index}`,
    ...(typeof edge === 'number' ? { to: edge } : edge),
  }));

export function headerOf(nodeCount, edgeCount, dialect = V8) {
  const typesFor = (fields, names) => fields.map((field) => (field === 'type' ? names : 'number'));
  const meta = {
    node_fields: dialect.nodeFields,
    node_types: [...typesFor(dialect.nodeFields, dialect.nodeTypes), 'number'],
    edge_fields: dialect.edgeFields,
    edge_types: typesFor(dialect.edgeFields, dialect.edgeTypes),
  };
  return { meta, node_count: nodeCount, edge_count: edgeCount };
}

/** Node `n` gets the id `firstId + n`. */
export function documentOf(model, dialect = V8) {
  const strings = new Map();
  const intern = (text) => strings.get(text) ?? strings.set(text, strings.size).get(text);
  const flatten = (fields, record) => fields.map((field) => record[field] ?? 0);
  const nodes = model.flatMap((node, index) =>
    flatten(dialect.nodeFields, {
      type: dialect.nodeTypes.indexOf(node.type ?? 'object'),
      name: intern(node.name),
      id: dialect.firstId + index,
      self_size: node.size,
      detachedness: node.detachedness,
      edge_count: node.edges?.length,
    }),
  );
  const edges = model.flatMap(edgesOf).flatMap(({ type, name, to }) =>
    flatten(dialect.edgeFields, {
      type: dialect.edgeTypes.indexOf(type),
      name_or_index: typeof name === 'number' ? name : intern(name),
      to_node: to * dialect.nodeFields.length,
    }),
  );
  return {
    snapshot: headerOf(model.length, edges.length / 3, dialect),
    nodes,
    edges,
    trace_tree: [0, 1, [2, 3, []]],
    strings: [...strings.keys()],
  };
}

/** Reads text or bytes, cut into chunks of `chunkBytes`. */
export function readBytes(content, chunkBytes = 1 << 16) {
  const bytes = Buffer.from(content);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
  }
  return readGraphChunks(chunks());
}

export const readModel = (model, dialect) => readBytes(JSON.stringify(documentOf(model, dialect)));

/** Two sessions share a user. A third is garbage, and a fourth is held only weakly. */
export const SHOP = [
  { name: '', type: 'synthetic', edges: [{ to: 1, name: 'shop' }] },
  {
    name: 'Shop',
    size: 10,
    edges: [2, { to: 3, type: 'element', name: 7 }, { to: 7, type: 'weak' }],
  },
  { name: 'Session', size: 20, edges: [{ to: 4, name: 'usér "a"\n' }, 5] },
  { name: 'Session', size: 30, edges: [4] },
  { name: 'User', size: 400, edges: [1] },
  { name: 'Session', type: 'string', size: 5000 },
  { name: 'Session', size: 1, edges: [4] },
  { name: 'Session', size: 2 },
];
export const SHOP_SUMMARY = { nodes: 8, edges: 9, reachableNodes: 6, reachableBytes: 5460 };

/** Call inside `describe`. Returns a function that gives a path there, and writes any content. */
export function scratchFiles() {
  let directory;
  before(() => {
    directory = mkdtempSync(join(tmpdir(), 'forkmark-graph-'));
  });
  after(() => rmSync(directory, { recursive: true }));
  return (name, content) => {
    if (content !== undefined) writeFileSync(join(directory, name), content);
    return join(directory, name);
  };
}
