// A small Lisp whose values, code and environments all live in a forkmark heap.
//
// `evaluate` is a safepoint. So whatever must outlive a call of it goes on `heap.stack` first.
import { isSmallInt, NULL, type Ref, smallInt, smallIntValue } from '../../../base/ref.js';
import type { Heap } from '../../../heap.js';
import { createPrimitives } from './primitives.js';
import { readForms } from './reader.js';
import { createValues } from './values.js';

// A scope is an array: the scope around it, its list of names, and then their values.
const OUTER = 0;
const NAMES = 1;
const FIRST_VALUE = 2;

export function createLisp(heap: Heap) {
  const { arrays, maps, stack } = heap;
  const values = createValues(heap);
  const { Pair, Sym, car, cdr, intern } = values;
  // A primitive's code is its index. A shape of its own would cost a small heap a whole block.
  const Closure = heap.shape('Closure', { code: 'ref', scope: 'ref' });
  const [QUOTE, IF, LAMBDA, DEFINE] = ['quote', 'if', 'lambda', 'define'].map(intern);
  const second = (list: Ref) => car(cdr(list));

  const globals = heap.root(maps.alloc()).ref;
  const primitives = Object.entries(createPrimitives(heap, values));
  for (const [index, [name]] of primitives.entries()) {
    const builtin = Closure.alloc();
    Closure.fields.code.set(builtin, smallInt(index));
    maps.set(globals, intern(name), builtin);
  }

  function lookUp(symbol: Ref, innermost: Ref): Ref {
    for (let scope = innermost; scope !== NULL; scope = arrays.get(scope, OUTER)) {
      let at = FIRST_VALUE;
      for (let names = arrays.get(scope, NAMES); names !== NULL; names = cdr(names), at++) {
        if (car(names) === symbol) return arrays.get(scope, at);
      }
    }
    return maps.get(globals, symbol) ?? NULL;
  }

  function callPrimitive(index: number, first: number, count: number): Ref {
    const [name, primitive] = primitives[index];
    if (count !== primitive.length) {
      throw new TypeError(`${name} was given ${count} arguments, and takes ${primitive.length}.`);
    }
    return primitive(
      count > 0 ? stack.get(first) : NULL,
      count > 1 ? stack.get(first + 1) : NULL,
      count > 2 ? stack.get(first + 2) : NULL,
    );
  }

  function callClosure(closure: Ref, first: number, count: number): Ref {
    const code = Closure.fields.code.get(closure);
    const scope = arrays.alloc(FIRST_VALUE + count);
    arrays.set(scope, OUTER, Closure.fields.scope.get(closure));
    arrays.set(scope, NAMES, car(code));
    for (let i = 0; i < count; i++) arrays.set(scope, FIRST_VALUE + i, stack.get(first + i));
    stack.push(scope);
    return evaluate(second(code), scope);
  }

  /** Calls the function at this height of the stack with the arguments above it, and pops them. */
  function call(base: number): Ref {
    const callee = stack.get(base);
    const code = Closure.fields.code.get(callee);
    const count = stack.height - base - 1;
    const result = isSmallInt(code)
      ? callPrimitive(smallIntValue(code), base + 1, count)
      : callClosure(callee, base + 1, count);
    stack.truncate(base);
    return result;
  }

  /** The caller keeps both arguments alive. The result is safe until the next safepoint. */
  function evaluate(form: Ref, scope: Ref): Ref {
    heap.safepoint();
    if (Sym.is(form)) return lookUp(form, scope);
    if (!Pair.is(form)) return form;
    const rest = cdr(form);
    switch (car(form)) {
      case QUOTE:
        return car(rest);
      case IF:
        return evaluate(second(evaluate(car(rest), scope) === NULL ? cdr(rest) : rest), scope);
      case DEFINE:
        maps.set(globals, car(rest), evaluate(second(rest), scope));
        return car(rest);
      case LAMBDA: {
        const closure = Closure.alloc();
        Closure.fields.code.set(closure, rest);
        Closure.fields.scope.set(closure, scope);
        return closure;
      }
      default: {
        const base = stack.height;
        for (let part = form; part !== NULL; part = cdr(part)) {
          stack.push(evaluate(car(part), scope));
        }
        return call(base);
      }
    }
  }

  /** Evaluates each form of a program, and returns the last value. */
  function run(program: string): Ref {
    const base = stack.height;
    let result = NULL;
    try {
      for (const form of readForms(program, values, heap.strings)) {
        stack.push(form);
        result = evaluate(form, NULL);
        stack.pop();
      }
    } finally {
      stack.truncate(base);
    }
    return result;
  }

  /** Calls a global function. */
  function apply(name: string, ...args: Ref[]): Ref {
    const base = stack.push(lookUp(intern(name), NULL));
    try {
      for (const arg of args) stack.push(arg);
      return call(base);
    } finally {
      stack.truncate(base);
    }
  }

  const { number, listOf, numbersIn } = values;
  return { run, apply, number, listOf, numbersIn };
}
