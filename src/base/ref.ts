declare const isRef: unique symbol;

/** Names an object in one heap. Opaque: compare refs with `===` and do nothing else with them. */
export type Ref = number & { readonly [isRef]: true };

/** No object. */
export const NULL = 0 as Ref;
