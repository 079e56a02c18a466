import type { Ref } from '../../../base/ref.js';
import type { Strings } from '../../../heap/strings.js';
import type { Values } from './values.js';

/** Yields each form of a program, unrooted. A string has no escapes. */
export function* readForms(program: string, values: Values, strings: Strings): Generator<Ref> {
  const tokens = (program.match(/[()]|"[^"]*"?|[^\s()"]+/g) ?? []).reverse();

  function atom(token: string): Ref {
    if (token.startsWith('"')) {
      if (!token.endsWith('"') || token === '"') throw new SyntaxError('Unclosed string.');
      return strings.from(token.slice(1, -1));
    }
    return Number.isNaN(Number(token)) ? values.intern(token) : values.number(Number(token));
  }

  function form(): Ref {
    const token = tokens.pop();
    if (token === undefined || token === ')') throw new SyntaxError('Unbalanced parentheses.');
    if (token !== '(') return atom(token);
    const items = [];
    while (tokens.at(-1) !== ')') items.push(form());
    tokens.pop();
    return values.listOf(items);
  }

  while (tokens.length > 0) yield form();
}
