export type { Random } from '../../base/random.js';
export {
  type Checksum,
  defineWorkload,
  type Workload,
  type WorkloadInput,
  type WorkloadParameter,
  type WorkloadRun,
} from './workload.js';
