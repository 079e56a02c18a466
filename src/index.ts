export {
  AddonMissingError,
  ForkmarkError,
  HeapClosedError,
  HeapExhaustedError,
  InvalidArgumentError,
  InvalidRefError,
  OutOfRangeError,
  PolicyError,
  ReleasedError,
  UnsupportedError,
  VerificationError,
} from './base/errors.js';
export type { Parameter } from './base/parameters.js';
export { isSmallInt, NULL, type Ref, smallInt, smallIntValue } from './base/ref.js';
export type { Size } from './base/sizes.js';
export * from './bench/index.js';
export * from './bench/report/index.js';
export * from './bench/workloads/index.js';
export { availableCollectors, type CollectorName } from './collect/collectors.js';
export {
  type CollectorDefinition,
  type CollectorHeap,
  type CollectorHooks,
  defineCollector,
} from './collect/defined/definition.js';
export type { HeapOptions } from './collect/options.js';
export { type Policy, type PolicyInput, policies } from './collect/policy.js';
export type { Cycle, HeapStats } from './collect/stats.js';
export * from './graph/index.js';
export type { RefArrays } from './heap/arrays.js';
export type { ByteSource, ByteStrings, Pin } from './heap/bytes.js';
export type { Field, FieldType } from './heap/fields.js';
export type { HeapFinalizationRegistry } from './heap/finalization.js';
export { HeapMap } from './heap/map.js';
export type { RefMaps } from './heap/maps.js';
export type { HeapLayout } from './heap/memory.js';
export type { NumberArrays } from './heap/numbers.js';
export type { Root } from './heap/roots.js';
export type { FieldSpec, Fields, Shape } from './heap/shape.js';
export type { RootStack } from './heap/stack.js';
export type { Strings } from './heap/strings.js';
export type { ObjectType } from './heap/type.js';
export type { Weak } from './heap/weak.js';
export type { HeapWeakMap } from './heap/weak-map.js';
export { Heap, type HeapPhase } from './heap.js';
export * from './snapshot/index.js';
export type { Fallback } from './trace/cycle.js';
export * from './trace/script/index.js';
export { startTrace, type Trace, type TraceOptions } from './trace/trace.js';
export { TraceFileError } from './trace/trace-file.js';
