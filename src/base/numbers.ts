/**
 * The first value of a field that will outgrow a small integer. V8 keeps -0 as a double, so the
 * field never changes its representation, which would throw away the mutator's optimised code.
 */
export const WIDE_ZERO: number = -0;
