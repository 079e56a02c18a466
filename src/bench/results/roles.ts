// What part a contestant plays in a comparison. A result file may name a collector that this
// version lacks; that one competes like any other.
import { BASELINE, collectorNamed } from '../../collect/collectors.js';

/** No collector, but a contestant: the same workload on plain objects. */
export const V8 = 'v8';

/** Nor is this one of ours: the system's own library, under a program that links it. */
export const BOEHM = 'boehm';

interface Entrant {
  readonly collector: string;
}

export const isV8 = <Some extends Entrant>(some: Some): some is Some & { collector: typeof V8 } =>
  some.collector === V8;

/** It runs only for as long as its heap lasts, and takes no part in a verdict. */
export const neverCollects = ({ collector }: Entrant): boolean =>
  collectorNamed(collector)?.marks === 'never';

export const runsCycles = (entrant: Entrant): boolean => !isV8(entrant) && !neverCollects(entrant);

export const marksInPlace = ({ collector }: Entrant): boolean =>
  collectorNamed(collector)?.marks === 'in-place';

/** In any layout and under any built-in policy, but not as a user's variant. */
export const isBaseline = (entrant: Entrant & { readonly variant?: object | null }): boolean =>
  entrant.collector === BASELINE && !entrant.variant;
