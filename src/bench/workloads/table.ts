import { cache } from './cache.js';
import { gcbench } from './gcbench.js';
import { graph } from './graph.js';
import { lisp } from './lisp/workload.js';
import { queue } from './queue.js';
import { replayWorkload } from './replay.js';
import { splay } from './splay.js';
import { refTree, shuffledTree, tree } from './tree.js';
import type { Workload } from './workload.js';

/** The workloads that `--workload` knows by name. */
export const NAMED_WORKLOADS: Readonly<Record<string, Workload>> = {
  tree,
  'tree-shuffled': shuffledTree,
  'tree-refs': refTree,
  gcbench,
  splay,
  queue,
  cache,
  graph,
  lisp,
};

/** These workloads keep only objects with refs, for which a heap has less room than for bytes. */
export const ALL_REF_WORKLOADS: readonly string[] = [
  'tree',
  'tree-shuffled',
  'tree-refs',
  'gcbench',
  'graph',
  'lisp',
];

/** How a data file becomes a workload, by its extension in lower case. Other files are modules. */
export const FILE_WORKLOADS: Readonly<Record<string, (path: string) => Promise<Workload>>> = {
  '.heapsnapshot': replayWorkload,
  '.jsonl': replayWorkload,
  '.ndjson': replayWorkload,
  '.json': replayWorkload,
  '.gz': replayWorkload,
};
