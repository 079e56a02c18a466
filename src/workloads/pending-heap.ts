import type { Ref } from '../base/ref.js';

interface Field<Value> {
  get(ref: Ref): Value;
  set(ref: Ref, value: Value): void;
}

/** The part of the heap's interface that workloads use so far. */
export interface Heap {
  shape<Fields extends Record<string, 'ref' | 'f64' | 'i32' | 'u32'>>(
    name: string,
    fields: Fields,
  ): {
    alloc(): Ref;
    fields: { [Name in keyof Fields]: Field<Fields[Name] extends 'ref' ? Ref : number> };
  };
  root(ref: Ref): { ref: Ref };
}
