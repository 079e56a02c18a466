// Puts a call of the global `$tick` wherever V8 checks its stack, and so may throw: at the entry of
// each function, and in the body of each loop.
import { parse } from 'acorn';

const FUNCTION = /^(Arrow)?Function(Expression|Declaration)$/;
const LOOP = /^(For|ForIn|ForOf|While|DoWhile)Statement$/;

function* nodesUnder(node, owner) {
  const name = (node.key ?? node.id ?? node.left?.property)?.name;
  const holdsFunction = [node, node.value, node.init, node.right].some((n) =>
    FUNCTION.test(n?.type),
  );
  const within = (holdsFunction && name) || owner;
  yield [node, within];
  for (const child of Object.values(node).flat())
    if (typeof child?.type === 'string') yield* nodesUnder(child, within);
}

/** `$tick` gets an index into `sites`, which gains names such as `heap/pool.js:57:12 alloc`. */
export function instrument(source, file, sites) {
  const insertions = [];
  const program = parse(source, { ecmaVersion: 'latest', locations: true });
  for (const [{ type, body, loc }, owner] of nodesUnder(program, 'top level')) {
    if (!FUNCTION.test(type) && !LOOP.test(type)) continue;
    const tick = `$tick(${sites.length})`;
    sites.push(`${file}:${loc.start.line}:${loc.start.column} ${owner}`);
    if (body.type === 'BlockStatement') insertions.push([body.start + 1, `${tick};`]);
    else if (LOOP.test(type)) insertions.push([body.start, `{${tick};`], [body.end, '}']);
    else insertions.push([body.start, `(${tick},`], [body.end, ')']);
  }
  // From the end, so that offsets stay true. At one offset an inner node's text ends up first.
  return insertions
    .sort(([a], [b]) => b - a)
    .reduce((text, [at, added]) => text.slice(0, at) + added + text.slice(at), source);
}
