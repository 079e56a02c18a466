// Accessors are closures over constants, which V8 inlines down to one typed-array access.
// Such an access cannot leave its buffer, so even an unchecked misuse cannot crash the process.
import type { Ref } from '../base/ref.js';
import { checkType, checkValue, failNumber, failRef } from './checks.js';
import type { Plane } from './planes.js';
import { objectWriter } from './ref-writer.js';
import type { Store } from './store.js';

export const FIELD_TYPES = ['ref', 'i32', 'u32', 'f64'] as const;
export type FieldType = (typeof FIELD_TYPES)[number];

export interface Field<Value> {
  readonly get: (object: Ref) => Value;
  readonly set: (object: Ref, value: Value) => void;
}

/** @internal */
export interface FieldPlace {
  readonly plane: Plane;
  /** The field's offset in the object's part of the plane. An f64 rounds up to an even word. */
  readonly word: number;
  /** What is added to an integer field's offset when the object's ref is odd. */
  readonly oddStep: number;
}

interface FieldPlan extends FieldPlace {
  /** The field's name in messages, as `Shape.field`. */
  readonly label: string;
  readonly typeId: number;
  readonly type: FieldType;
}

// One pair of closures for each type: shared ones would see several kinds of array, and slow down.
function uncheckedField(store: Store, plan: FieldPlan): Field<number> {
  const { label, type, plane, oddStep } = plan;
  const { words, uints, doubles, stride } = plane;
  const fail = (object: Ref): never => failRef(store, object, `${label}.get`);
  const write = objectWriter(store, words);
  const offset = (plane.origin + plan.word) | 0;
  switch (type) {
    case 'ref':
      return {
        get: (object) => words[(Math.imul(object, stride) + offset) | 0] ?? fail(object),
        set: (object, value) => write((Math.imul(object, stride) + offset) | 0, value, object),
      };
    case 'i32':
      return {
        get: (object) =>
          words[(Math.imul(object, stride) + Math.imul(object & 1, oddStep) + offset) | 0] ??
          fail(object),
        set: (object, value) => {
          words[(Math.imul(object, stride) + Math.imul(object & 1, oddStep) + offset) | 0] = value;
        },
      };
    case 'u32':
      return {
        get: (object) =>
          uints[(Math.imul(object, stride) + Math.imul(object & 1, oddStep) + offset) | 0] ??
          fail(object),
        set: (object, value) => {
          uints[(Math.imul(object, stride) + Math.imul(object & 1, oddStep) + offset) | 0] = value;
        },
      };
    case 'f64':
      return {
        get: (object) => doubles[(Math.imul(object, stride) + offset + 1) >> 1] ?? fail(object),
        set: (object, value) => {
          doubles[(Math.imul(object, stride) + offset + 1) >> 1] = value;
        },
      };
  }
}

function checkedField(store: Store, place: FieldPlan): Field<number> {
  const { get, set } = uncheckedField(store, place);
  const { typeId, label } = place;
  const [getUse, setUse] = [`${label}.get`, `${label}.set`];
  const holdsRefs = place.type === 'ref';
  return {
    get: (object) => {
      checkType(store, object, typeId, getUse);
      return get(object);
    },
    set: (object, value) => {
      checkType(store, object, typeId, setUse);
      if (holdsRefs) checkValue(store, value, setUse);
      else if (typeof value !== 'number') failNumber(setUse, value);
      set(object, value);
    },
  };
}

/** @internal */
export function makeField(store: Store, place: FieldPlan): Field<number> {
  return store.options.checked ? checkedField(store, place) : uncheckedField(store, place);
}
