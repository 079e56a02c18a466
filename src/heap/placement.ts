// Decides where each field of a shape lies.
import { Layout } from '../base/layout.js';
import { FIELD_TYPES, type FieldPlace, type FieldType } from './fields.js';
import type { Plane } from './planes.js';
import type { Space } from './space.js';
import type { Store } from './store.js';

export interface Placement {
  readonly space: Space;
  readonly granules: number;
  /** The planes that hold a field of the shape. */
  readonly planes: readonly Plane[];
  /** Where each field lies, in the order of the fields. */
  readonly places: readonly FieldPlace[];
}

/** Refs come first, so the marker needs only their number. Returns each field's word, and the size. */
function packInline(types: readonly FieldType[]): [words: number[], granules: number] {
  const words = types.map(() => 0);
  let size = 0;
  for (const wanted of FIELD_TYPES) {
    const width = wanted === 'f64' ? 2 : 1;
    types.forEach((type, field) => {
      if (type !== wanted) return;
      words[field] = Math.ceil(size / width) * width;
      size = words[field] + width;
    });
  }
  return [words, Math.max(1, Math.ceil(size / Layout.GranuleWords))];
}

/**
 * Moves as many fields as fit from the two lists into a plane, doubles first. If an object has an
 * odd number of words there, every other one starts on an odd word. Its doubles then lie one word
 * on, and the integer that would follow them takes the word that they left.
 */
function fillPlane(
  plane: Plane,
  granules: number,
  doubles: number[],
  integers: number[],
  places: FieldPlace[],
): void {
  const capacity = granules * plane.stride;
  let word = 0;
  for (const field of doubles.splice(0, capacity >> 1)) {
    places[field] = { plane, word, oddStep: 0 };
    word += 2;
  }
  integers.splice(0, capacity - word).forEach((field, index) => {
    const moves = index === 0 && capacity % 2 === 1;
    places[field] = { plane, word: word + index, oddStep: moves ? 0 - word : 0 };
  });
}

export function placeFields(store: Store, types: readonly FieldType[]): Placement {
  const [words, granules] = packInline(types);
  const fieldsOf = (...wanted: FieldType[]): number[] =>
    [...types.keys()].filter((field) => wanted.includes(types[field]));
  // The size is the same in both layouts. A split shape goes where its refs just fit.
  const refStride = Math.ceil(fieldsOf('ref').length / granules);
  const space = store.spaces[store.memory.split ? Layout.GranuleWords - refStride : 0];
  const { refs, numbers } = space.planes;

  const places = words.map((word) => ({ plane: refs as Plane, word, oddStep: 0 }));
  const [doubles, integers] = [fieldsOf('f64'), fieldsOf('i32', 'u32')];
  for (const plane of numbers) fillPlane(plane, granules, doubles, integers, places);
  return { space, granules, planes: [...new Set(places.map(({ plane }) => plane))], places };
}
