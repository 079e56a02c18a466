import { shuffledTree, tree } from './tree.js';
import type { Workload } from './workload.js';

/** The workloads that `--workload` knows by name. */
export const NAMED_WORKLOADS: Readonly<Record<string, Workload>> = {
  tree,
  'tree-shuffled': shuffledTree,
};

/** How a data file becomes a workload, by its extension in lower case. Other files are modules. */
export const FILE_WORKLOADS: Readonly<Record<string, (path: string) => Promise<Workload>>> = {};
