// What part a contestant plays in a comparison. A result file may name a collector that this
// version lacks; that one competes like any other.
import { BASELINE, collectorNamed } from '../../collect/collectors.js';
import type { Cycle } from '../../trace/cycle.js';

/** The contestant `v8` runs the same workload on plain objects, with no heap of ours. */
export const V8 = 'v8';

/** The contestant `boehm` is the system's own library, under a program that links it. */
export const BOEHM = 'boehm';

/** The `policy` that results record for a variant that brings its own. */
export const CUSTOM_POLICY = 'custom';

interface HasCollector {
  readonly collector: string;
}

export const isV8 = <Some extends HasCollector>(
  some: Some,
): some is Some & { collector: typeof V8 } => some.collector === V8;

/** A collector that never collects runs only while its heap lasts, and has no part in a verdict. */
export const neverCollects = ({ collector }: HasCollector): boolean =>
  collectorNamed(collector)?.marks === 'never';

export const runsCycles = (contestant: HasCollector): boolean =>
  !isV8(contestant) && !neverCollects(contestant);

export const marksInPlace = ({ collector }: HasCollector): boolean =>
  collectorNamed(collector)?.marks === 'in-place';

/** A collector in TypeScript marks on the mutator's thread. Any that a user's module names is one. */
export const marksInSteps = (contestant: HasCollector & { readonly variant: object | null }) =>
  (collectorNamed(contestant.collector)?.marks ?? (contestant.variant && 'in-steps')) ===
  'in-steps';

/** A minor cycle leaves old garbage alone, so it tells nothing of the live size or the free room. */
export const isFull = ({ trigger }: Pick<Cycle, 'trigger'>): boolean => trigger !== 'nursery';

/** `stw` is a baseline in any layout and under any built-in policy, but not as a user's variant. */
export const isBaseline = (
  contestant: HasCollector & { readonly variant?: object | null },
): boolean => contestant.collector === BASELINE && !contestant.variant;
