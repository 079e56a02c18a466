export type { CensusEntry, GrowthEntry } from './census.js';
export { HeapFileError } from './errors.js';
export {
  type GraphNode,
  type GraphSummary,
  HeapGraph,
  type NodeQuery,
  type Retainer,
  type RetainingStep,
} from './heap-graph.js';
export { readHeapGraph } from './read.js';
export type { NodeId } from './tables.js';
