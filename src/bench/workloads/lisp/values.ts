// How the Lisp's values lie in the heap. NULL is the empty list, and false. Strings, vectors and
// tables are the heap's own strings, arrays and maps. Nothing here is a safepoint.
import { isSmallInt, NULL, type Ref, smallInt, smallIntValue } from '../../../base/ref.js';
import type { Heap } from '../../../heap.js';

export type Values = ReturnType<typeof createValues>;

export function createValues(heap: Heap) {
  const { maps, strings } = heap;
  const Pair = heap.shape('Pair', { car: 'ref', cdr: 'ref' });
  const Boxed = heap.shape('Number', { value: 'f64' });
  const Sym = heap.shape('Symbol', { name: 'ref' });
  const symbols = heap.root(maps.alloc()).ref;

  const car = (pair: Ref) => Pair.fields.car.get(pair);
  const cdr = (pair: Ref) => Pair.fields.cdr.get(pair);

  function cons(first: Ref, rest: Ref): Ref {
    const pair = Pair.alloc();
    Pair.fields.car.set(pair, first);
    Pair.fields.cdr.set(pair, rest);
    return pair;
  }

  /** Only a number that does not fit a small integer's 30 bits takes memory. */
  function number(value: number): Ref {
    if ((value << 2) >> 2 === value) return smallInt(value);
    const boxed = Boxed.alloc();
    Boxed.fields.value.set(boxed, value);
    return boxed;
  }

  const valueIn = (ref: Ref) =>
    isSmallInt(ref) ? smallIntValue(ref) : Boxed.fields.value.get(ref);

  /** The one symbol of this name. It never dies. */
  function intern(text: string): Ref {
    const name = strings.from(text);
    const known = maps.get(symbols, name);
    if (known !== undefined) return known;
    const symbol = Sym.alloc();
    Sym.fields.name.set(symbol, name);
    maps.set(symbols, name, symbol);
    return symbol;
  }

  const listOf = (items: readonly Ref[]) => items.reduceRight((rest, x) => cons(x, rest), NULL);

  function numbersIn(list: Ref): number[] {
    const found = [];
    for (let rest = list; rest !== NULL; rest = cdr(rest)) found.push(valueIn(car(rest)));
    return found;
  }

  return { Pair, Sym, car, cdr, cons, number, valueIn, intern, listOf, numbersIn };
}
