// Puts calls to the profiler's hooks around functions' bodies. Line numbers stay as they were.
import { type Function as FunctionNode, type Node, parse } from 'acorn';
import { orElse } from '../../base/errors.js';
import type { Frame } from '../cpu/call-tree.js';
import { HOOKS_GLOBAL } from './protocol.js';

const parseAs = (sourceType: 'commonjs' | 'module', text: string) =>
  orElse(null, () => parse(text, { ecmaVersion: 'latest', sourceType }));

const isNode = (value: unknown): value is Node => typeof (value as Node | null)?.type === 'string';

/** Outer functions come before those inside them. */
function functionsIn(program: Node | null): FunctionNode[] {
  const nodes = program ? [program] : [];
  for (const node of nodes) {
    for (const child of Object.values(node).flat()) if (isNode(child)) nodes.push(child);
  }
  return nodes.filter((node): node is FunctionNode => 'params' in node);
}

function insertionsFor({ body }: FunctionNode, index: number): [offset: number, text: string][] {
  // `?.` keeps the function working where it is turned into text and run in another context.
  const enter = `globalThis.${HOOKS_GLOBAL}?.enterFunction(${index});try{`;
  const leave = `}finally{globalThis.${HOOKS_GLOBAL}?.leaveFunction(${index})}`;
  if (body.type !== 'BlockStatement') {
    // The body may stand in parentheses of its own, where a block cannot go.
    return [
      [body.start, `((()=>{${enter}return(`],
      [body.end, `)${leave}})())`],
    ];
  }
  const lastDirective = body.body.findLast((statement) => 'directive' in statement);
  return [
    [lastDirective?.end ?? body.start + 1, `;${enter}`],
    [body.end - 1, leave],
  ];
}

export class SourceFile {
  /** False if it is surely CommonJS. */
  readonly mayBeModule: boolean;
  private readonly functions: FunctionNode[];
  private readonly lineStarts: number[];

  constructor(readonly text: string) {
    const script = parseAs('commonjs', text);
    this.mayBeModule = script === null || !/\brequire\(|\bexports\b/.test(text);
    this.functions = functionsIn(script ?? parseAs('module', text));
    const breaks = text.matchAll(/\r\n?|[\n\u2028\u2029]/g);
    this.lineStarts = [0, ...Array.from(breaks, (match) => match.index + match[0].length)];
  }

  /** The text with each function calling the hooks with its index; null if one cannot be wrapped. */
  wrap(frames: readonly (readonly [Frame, index: number])[]): string | null {
    const indices = new Map(frames.map(([frame, index]) => [this.wrappableAt(frame), index]));
    if (indices.has(undefined)) return null;
    // Where two bodies end together, the inner one must be closed first.
    const wrapped = this.functions
      .toReversed()
      .flatMap((node) => (indices.has(node) ? insertionsFor(node, indices.get(node) ?? 0) : []))
      .sort(([a], [b]) => a - b)
      .reduceRight((text, [at, added]) => text.slice(0, at) + added + text.slice(at), this.text);
    // A body may declare one name twice, but a `try` block may not.
    return parseAs('commonjs', wrapped) || parseAs('module', wrapped) ? wrapped : null;
  }

  /** The function whose parameters V8 points at, if it runs from start to end in one go. */
  private wrappableAt({ lineNumber, columnNumber }: Frame): FunctionNode | undefined {
    const at = this.lineStarts[lineNumber] + columnNumber;
    const found = this.functions.findLast(({ start, body }) => start <= at && at < body.start);
    // V8 puts a file's top level at its first character, where a `function` keyword may be.
    const isTopLevel = at === 0 && found?.type !== 'ArrowFunctionExpression';
    return found?.async || found?.generator || isTopLevel ? undefined : found;
  }
}
