export {
  AddonMissingError,
  ForkmarkError,
  HeapClosedError,
  HeapExhaustedError,
  InvalidArgumentError,
  InvalidRefError,
  OutOfRangeError,
  ReleasedError,
  UnsupportedError,
  VerificationError,
} from './base/errors.js';
export { NULL, type Ref } from './base/ref.js';
export type { Size } from './base/sizes.js';
export type { HeapStats } from './collect/stats.js';
export * from './experiment/index.js';
export * from './graph/index.js';
export type { CollectorName, Cycle, Fallback } from './measure/cycle.js';
export * from './profile/index.js';
export * from './report/index.js';
export * from './snapshot/index.js';
export * from './workloads/index.js';
