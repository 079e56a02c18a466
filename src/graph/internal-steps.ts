// The start of a retaining path in a `.heapsnapshot` mostly runs through V8's roots and Node's own
// modules. This finds where the part that a program's author knows begins.
import { CLOSURE, type DetailedTables, isMachinery } from './details.js';
import type { HeapGraph } from './heap-graph.js';
import { NONE, ROOT, sourceOf } from './tables.js';

/** On a path that lies wholly inside Node, this many say what the last node is for. */
const LEAST_SHOWN_STEPS = 3;

const enum Owner {
  /** One of V8's roots or tables, or a C++ object of Node's. */
  Engine,
  /** A function in one of Node's modules, or its scope. */
  NodeCode,
  /** An instance of one of Node's classes. */
  NodeObject,
  /** The global object or an unknown scope, whose variables may be the program's. */
  Scope,
  Unknown,
}

function follow(tables: DetailedTables, node: number, name: RegExp): number {
  if (node === NONE) return NONE;
  for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
    if (name.test(tables.edgeNameOf(edge, node))) return tables.edgeTarget[edge];
  }
  return NONE;
}

function isNodeFunction(tables: DetailedTables, closure: number): boolean {
  const shared = follow(tables, closure, /^shared$/);
  const script = follow(tables, shared, /^script(_or_debug_info)?$/);
  return script !== NONE && /(^|\/ )node:/.test(tables.labelOf?.(script) ?? '');
}

function ownerOf(tables: DetailedTables, node: number, holder: Owner): Owner {
  const name = tables.nameOf(node);
  if (name === CLOSURE) return isNodeFunction(tables, node) ? Owner.NodeCode : Owner.Unknown;
  if (name.startsWith('system / Context'))
    return holder === Owner.NodeCode ? Owner.NodeCode : Owner.Scope;
  if (/^global($| )/.test(name)) return Owner.Scope;
  if (isMachinery(name) || /^(system|Node) \/ /.test(name)) return Owner.Engine;
  if (holder === Owner.Scope) return Owner.Unknown;
  const maker = follow(tables, follow(tables, node, /^__proto__$/), /^constructor$/);
  return isNodeFunction(tables, maker) ? Owner.NodeObject : Owner.Unknown;
}

/** How many steps at the start of the node's path lead only from one internal node to another. */
export function internalStepsTo({ tables, reach }: HeapGraph, node: number): number {
  const details: DetailedTables = tables;
  if (details.edgeTypeOf === undefined) return 0;
  const path: number[] = [];
  for (let at = node; at !== ROOT; at = sourceOf(tables, reach.parentEdge[at])) path.push(at);
  let [holder, lastInternal] = [Owner.Engine, 0];
  for (const [step, at] of path.reverse().entries()) {
    // The class of a C++ object's wrapper, such as TCP, has no script to be known by.
    const edgeName = tables.edgeNameOf(reach.parentEdge[at], path[step - 1] ?? ROOT);
    const isWrapper = /^(native_to_javascript|wrapped)$/.test(edgeName) && holder === Owner.Engine;
    const owner = isWrapper ? Owner.NodeObject : ownerOf(tables, at, holder);
    // Node's code keeps its own objects in plain tables, so the run may pass through one.
    if (owner === Owner.Unknown && holder !== Owner.NodeCode) break;
    if (owner !== Owner.Unknown) lastInternal = step;
    // The step to a module names the program's file.
    if (tables.nameOf(at) === 'Module') break;
    holder = owner;
  }
  const isAllInternal = lastInternal === path.length - 1;
  return isAllInternal ? Math.max(0, path.length - LEAST_SHOWN_STEPS) : lastInternal;
}
