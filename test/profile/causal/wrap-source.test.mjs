// Harness: one-build
import assert from 'node:assert/strict';
import { runInNewContext } from 'node:vm';
import { SourceFile } from '../../../dist/profile/causal/wrap-source.js';

/** Each @ in the text marks a function's place, as V8 would give it. */
function wrap(marked) {
  const source = new SourceFile(marked.replaceAll('@', ''));
  const places = marked
    .split('\n')
    .flatMap((line, lineNumber) =>
      [...line.matchAll(/@/g)].map(({ index }, n) => ({ lineNumber, columnNumber: index - n })),
    );
  return source.wrap(places.map((place, index) => [place, index]));
}

function run(text) {
  let calls = '';
  const __forkmarkCausal = {
    enterFunction: (index) => (calls += `(${index}`),
    leaveFunction: () => (calls += ')'),
  };
  return [runInNewContext(text, { __forkmarkCausal }), calls];
}

describe('wrapping functions in source text', () => {
  for (const [what, marked, result, calls] of [
    ['a declaration', 'function f@(a) { return a + arguments[1] }; f(1, 2)', 3, '(0)'],
    ['an empty body', 'function f@(){}; f()', undefined, '(0)'],
    ['a directive', 'function f@() { "use strict"\nreturn this }; f()', undefined, '(0)'],
    ['an arrow in parentheses', 'const f = @(a) => ({ a }); f(4).a', 4, '(0)'],
    ['curried arrows', 'const f = @a => @b => a + b; f(1)(2)', 3, '(0)(1)'],
    ['a method', 'class A { #n = 5; get n@() { return this.#n } }; new A().n', 5, '(0)'],
    ['a throw', 'function f@() { throw 7 }; try { f() } catch (e) { e }', 7, '(0)'],
    ['CRLF and a closing comment', '\r\nfunction f@() { return 1 // one\r\n}; f()', 1, '(0)'],
    ['nested functions', 'function f@() { return [1].map(@x => x)[0] }; f()', 1, '(0(1))'],
  ]) {
    it(`keeps the meaning and the lines of ${what}`, () => {
      const wrapped = wrap(marked);
      assert.deepEqual(run(wrapped), [result, calls]);
      assert.equal(wrapped.split('\n').length, marked.split('\n').length);
      assert.equal(runInNewContext(wrapped), result);
    });
  }

  it('leaves alone what does not run in one go, and the top level', () => {
    for (const marked of ['async function f@() {}', 'function* f@() {}', '@function f() {}']) {
      assert.equal(wrap(marked), null);
    }
  });

  it('refuses a body that would not be valid in a block, and text that is no JavaScript', () => {
    assert.equal(wrap('function f@() { var g; function g() {} }'), null);
    assert.equal(wrap('function f@(a: number) {}'), null);
  });
});
