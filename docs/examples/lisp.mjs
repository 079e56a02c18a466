// A small Lisp whose values and environments all live in a forkmark heap.
//
// `evaluate` is a safepoint. So whatever must outlive a call of it goes on `heap.stack` first.
import { NULL } from 'forkmark';

export function createLisp(heap) {
  const Pair = heap.shape('Pair', { car: 'ref', cdr: 'ref' });
  const Num = heap.shape('Number', { value: 'f64' });
  const Sym = heap.shape('Symbol', { name: 'ref', global: 'ref' });
  const Closure = heap.shape('Closure', { code: 'ref', scope: 'ref' });
  const Primitive = heap.shape('Primitive', { index: 'i32' });
  const { stack } = heap;
  const { global, name } = Sym.fields;
  const car = (pair) => Pair.fields.car.get(pair);
  const cdr = (pair) => Pair.fields.cdr.get(pair);
  const second = (list) => car(cdr(list));
  const valueIn = (number) => Num.fields.value.get(number);

  function cons(first, rest) {
    const pair = Pair.alloc();
    Pair.fields.car.set(pair, first);
    Pair.fields.cdr.set(pair, rest);
    return pair;
  }

  function number(value) {
    const boxed = Num.alloc();
    Num.fields.value.set(boxed, value);
    return boxed;
  }

  const symbols = new Map();
  function intern(text) {
    if (!symbols.has(text)) {
      const symbol = heap.root(Sym.alloc()).ref;
      name.set(symbol, heap.strings.from(text));
      symbols.set(text, symbol);
    }
    return symbols.get(text);
  }

  const [QUOTE, IF, LAMBDA, DEFINE, TRUE] = ['quote', 'if', 'lambda', 'define', 't'].map(intern);
  const primitives = Object.entries({
    cons,
    car,
    cdr,
    '+': (a, b) => number(valueIn(a) + valueIn(b)),
    '*': (a, b) => number(valueIn(a) * valueIn(b)),
    mod: (a, b) => number(valueIn(a) % valueIn(b)),
    '<': (a, b) => (valueIn(a) < valueIn(b) ? TRUE : NULL),
  }).map(([text, operation], index) => {
    const primitive = Primitive.alloc();
    Primitive.fields.index.set(primitive, index);
    global.set(intern(text), primitive);
    return operation;
  });

  /** A scope is a list of (symbol . value). The empty list, NULL, is also false. */
  function lookUp(symbol, scope) {
    for (let rest = scope; rest !== NULL; rest = cdr(rest)) {
      if (car(car(rest)) === symbol) return cdr(car(rest));
    }
    return global.get(symbol);
  }

  /** Calls the function at this height of the stack with the arguments above it, and pops them. */
  function call(base) {
    const callee = stack.get(base);
    let result;
    if (Primitive.is(callee)) {
      const operation = primitives[Primitive.fields.index.get(callee)];
      result = operation(stack.get(base + 1), stack.get(stack.height - 1));
    } else {
      const code = Closure.fields.code.get(callee);
      let scope = Closure.fields.scope.get(callee);
      for (let names = car(code), at = base + 1; names !== NULL; names = cdr(names)) {
        scope = cons(cons(car(names), stack.get(at++)), scope);
      }
      stack.push(scope);
      result = evaluate(second(code), scope);
    }
    stack.truncate(base);
    return result;
  }

  /** The caller keeps both arguments alive. The result is safe until the next safepoint. */
  function evaluate(form, scope) {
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
        global.set(car(rest), evaluate(second(rest), scope));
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

  const listOf = (items) => items.reduceRight((rest, item) => cons(item, rest), NULL);

  function read(tokens) {
    const token = tokens.shift();
    if (token === undefined || token === ')') throw new SyntaxError('Unbalanced parentheses.');
    if (token !== '(') return Number.isNaN(Number(token)) ? intern(token) : number(Number(token));
    const items = [];
    while (tokens[0] !== ')') items.push(read(tokens));
    tokens.shift();
    return listOf(items);
  }

  /** Evaluates each form of a program, and returns the last value. */
  function run(program) {
    const tokens = program.match(/[()]|[^\s()]+/g) ?? [];
    const base = stack.height;
    let result = NULL;
    try {
      while (tokens.length > 0) result = evaluate(stack.get(stack.push(read(tokens))), NULL);
    } finally {
      stack.truncate(base);
    }
    return result;
  }

  /** Calls a global function of two arguments. */
  function apply(text, a, b) {
    const base = stack.push(global.get(intern(text)));
    stack.push(a);
    stack.push(b);
    return call(base);
  }

  function numbersIn(list) {
    const values = [];
    for (let rest = list; rest !== NULL; rest = cdr(rest)) values.push(valueIn(car(rest)));
    return values;
  }

  return { run, apply, number, listOf, numbersIn };
}
