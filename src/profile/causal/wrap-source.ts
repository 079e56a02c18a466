// Puts calls to the profiler's hooks around functions' bodies. Line numbers stay as they were.
import { type Function as FunctionNode, type Node, type Program, parse } from 'acorn';
import { HOOKS_GLOBAL } from './protocol.js';

/** Where V8 says that a function is: at its parameters, counting from 0. */
export interface Place {
  readonly lineNumber: number;
  readonly columnNumber: number;
}

/** Null if the text is neither a CommonJS nor an ES module. */
function parseModule(text: string): { program: Program; isModule: boolean } | null {
  for (const sourceType of ['commonjs', 'module'] as const) {
    try {
      const program = parse(text, { ecmaVersion: 'latest', sourceType });
      return { program, isModule: sourceType === 'module' };
    } catch {
      // The other kind, then.
    }
  }
  return null;
}

const isNode = (value: unknown): value is Node => typeof (value as Node | null)?.type === 'string';

/** Outer functions come before those inside them. */
function functionsIn(program: Program): FunctionNode[] {
  const nodes: Node[] = [program];
  for (const node of nodes) {
    for (const child of Object.values(node).flat()) if (isNode(child)) nodes.push(child);
  }
  return nodes.filter((node): node is FunctionNode => 'params' in node);
}

type Insertion = readonly [offset: number, text: string];

function insertionsFor({ body }: FunctionNode, index: number): [Insertion, Insertion] {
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
    const parsed = parseModule(text);
    this.mayBeModule = parsed?.isModule || !/\brequire\(|\bexports\b/.test(text);
    this.functions = parsed === null ? [] : functionsIn(parsed.program);
    const breaks = text.matchAll(/\r\n?|[\n\u2028\u2029]/g);
    this.lineStarts = [0, ...Array.from(breaks, (match) => match.index + match[0].length)];
  }

  /** The function at a place, if it runs from start to end in one go. */
  wrappableAt({ lineNumber, columnNumber }: Place): FunctionNode | undefined {
    const offset = this.lineStarts[lineNumber] + columnNumber;
    const found = this.functions.findLast(
      ({ start, body }) => start <= offset && offset < body.start,
    );
    // V8 puts a file's top level at its first character, where a `function` keyword may be.
    const isTopLevel = offset === 0 && found?.type !== 'ArrowFunctionExpression';
    return found?.async || found?.generator || isTopLevel ? undefined : found;
  }

  /** The text with each function calling the hooks with its index; null if that is not valid. */
  wrap(indices: ReadonlyMap<FunctionNode, number>): string | null {
    // Where two bodies end together, the inner one must be closed first.
    const insertions = [...indices]
      .sort(([a], [b]) => b.start - a.start)
      .flatMap(([node, index]) => insertionsFor(node, index))
      .sort(([a], [b]) => a - b);
    const pieces = insertions.map(
      ([offset, inserted], i) => this.text.slice(insertions[i - 1]?.[0] ?? 0, offset) + inserted,
    );
    const wrapped = pieces.join('') + this.text.slice(insertions.at(-1)?.[0] ?? 0);
    // A body may declare one name twice, but a `try` block may not.
    return parseModule(wrapped) === null ? null : wrapped;
  }
}
