// The Lisp's built-in functions. None is a safepoint, so none has to root anything.
import { NULL, type Ref } from '../../../base/ref.js';
import type { Heap } from '../../../heap.js';
import type { Values } from './values.js';

/** A primitive takes exactly as many arguments as it declares, and three at most. */
export type Primitive = (a: Ref, b: Ref, c: Ref) => Ref;

export function createPrimitives(heap: Heap, values: Values): Record<string, Primitive> {
  const { arrays, maps, strings } = heap;
  const { car, cdr, cons, number, valueIn } = values;
  const TRUE = values.intern('t');
  const truth = (holds: boolean) => (holds ? TRUE : NULL);
  const notes = heap.weakMap();
  // A registry does not root its tokens, so these are plain numbers and not refs.
  const dead: number[] = [];
  const watched = heap.finalizationRegistry((token: number) => dead.push(token));

  return {
    cons,
    car,
    cdr,
    '+': (a, b) => number(valueIn(a) + valueIn(b)),
    '*': (a, b) => number(valueIn(a) * valueIn(b)),
    mod: (a, b) => number(valueIn(a) % valueIn(b)),
    '<': (a, b) => truth(valueIn(a) < valueIn(b)),

    'text-length': (string) => number(strings.length(string)),
    'text-hash': (string) => number(strings.hash(string)),
    'text=?': (a, b) => truth(strings.equals(a, b)),

    'make-vector'(length, element) {
      const vector = arrays.alloc(valueIn(length));
      arrays.fill(vector, element);
      return vector;
    },
    subvector(vector, start, length) {
      const part = arrays.alloc(valueIn(length));
      arrays.copy(vector, valueIn(start), part, 0, valueIn(length));
      return part;
    },
    'vector-ref': (vector, index) => arrays.get(vector, valueIn(index)),
    'vector-set!'(vector, index, value) {
      arrays.set(vector, valueIn(index), value);
      return value;
    },

    'make-table': () => maps.alloc(),
    'table-ref': (table, key) => maps.get(table, key) ?? NULL,
    'table-set!'(table, key, value) {
      maps.set(table, key, value);
      return value;
    },

    // Any object can bear a note, which lives as long as the object does.
    note: (object) => notes.get(object) ?? NULL,
    'note!'(object, note) {
      notes.set(object, note);
      return object;
    },

    // (deaths) lists the numbers of the watched objects that died since its last call.
    'watch!'(object, token) {
      watched.register(object, valueIn(token));
      return object;
    },
    deaths: () => values.listOf(dead.splice(0).map(number)),
  };
}
