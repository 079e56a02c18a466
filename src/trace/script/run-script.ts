import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { describe } from '../../base/describe.js';
import { ForkmarkError, InvalidArgumentError } from '../../base/errors.js';
import { nearestName } from '../../base/names.js';
import type { TraceEvent, TraceScript } from './trace-event.js';
import { readTrace } from './trace-reader.js';

type Exports = Record<string, unknown>;
type Warn = (warning: string) => void;

const FUNCTIONS = ['begin', 'unhandled', 'end'];
const EXPORTS = [...FUNCTIONS, 'handlers'];
/** This many names, no longer than this, are enough to suggest a spelling. */
const NAMES_KEPT = 1000;

/** Shows what the user's code threw, with the part of the stack that is the user's. */
function failure(what: string, cause: unknown): ForkmarkError {
  const lines = ((cause instanceof Error && cause.stack) || describe(cause)).split('\n');
  const firstOurs = lines.findIndex((line) => line.includes(__dirname));
  const theirs = lines
    .slice(0, firstOurs < 0 ? undefined : firstOurs)
    .filter((line) => !/^\s+at .*node:internal/.test(line));
  return new ForkmarkError('ERR_HANDLER_FAILED', `${what}: ${theirs.join('\n')}`, { cause });
}

async function attempt<Result>(what: string, call: () => Result): Promise<Awaited<Result>> {
  try {
    return await call();
  } catch (cause) {
    throw failure(what, cause);
  }
}

function checkTypes(file: string, script: Exports): void {
  const wrong = (what: string, wanted: string, value: unknown) =>
    new InvalidArgumentError(`In ${file}, ${what} must be ${wanted}, not ${describe(value)}.`);
  const { handlers = {} } = script;
  if (!/ (Object|Module)]$/.test(Object.prototype.toString.call(handlers))) {
    throw wrong('handlers', 'an object of functions by event name', handlers);
  }
  for (const [name, value] of Object.entries(handlers as Exports)) {
    if (typeof value !== 'function')
      throw wrong(`the handler ${describe(name)}`, 'a function', value);
  }
  for (const name of FUNCTIONS.filter((each) => script[each] !== undefined)) {
    if (typeof script[name] !== 'function') throw wrong(name, 'a function', script[name]);
  }
}

async function loadScript(path: string, warn: Warn): Promise<TraceScript> {
  const file = describe(path);
  if (/\.(json|log|gz)$/i.test(path)) {
    throw new InvalidArgumentError(`${file} is no module. Name the handlers, then the trace.`);
  }
  if (!existsSync(path)) throw new InvalidArgumentError(`There is no file ${file}.`);
  const module = await attempt(`Could not load ${file}`, () => import(pathToFileURL(path).href));
  // CommonJS shows all of its exports only under `default`.
  const hasDefaults = EXPORTS.some((name) => name in Object(module.default));
  const script: Exports = hasDefaults ? { ...module, ...module.default } : module;
  const missing = EXPORTS.filter((name) => !(name in script));
  const slips = Object.keys(script).flatMap((name) => {
    // perf's scripts have `trace_end`.
    const meant = nearestName(name.replace(/^trace_/, ''), missing);
    return meant ? [`The export ${describe(name)} is not used. Did you mean '${meant}'?`] : [];
  });
  if (missing.length === EXPORTS.length) {
    const problem = `${file} exports none of begin, handlers, unhandled and end.`;
    throw new InvalidArgumentError([problem, ...slips].join(' '));
  }
  checkTypes(file, script);
  slips.forEach(warn);
  return script;
}

const placeOf = (number: number, { name, pid, tid, timeUs }: TraceEvent): string =>
  `event ${number} (${describe(name)}, pid ${pid}, tid ${tid}, at ${timeUs} µs)`;

/** None of the script's functions runs if the trace is broken. */
export async function runScript(scriptPath: string, tracePath: string, warn: Warn): Promise<void> {
  const script = await loadScript(scriptPath, warn);
  // A Map, because an event may be called `constructor`.
  const handlers = new Map(Object.entries(script.handlers ?? {}));
  const uncalled = new Set(handlers.keys());
  const others = new Set<string>();
  let begun = false;
  for await (const batch of readTrace(tracePath, warn)) {
    if (!begun) await attempt('begin() threw', () => script.begin?.());
    begun = true;
    for (const [number, event] of batch) {
      const handler = handlers.get(event.name);
      if (handler) uncalled.delete(event.name);
      else if (Math.max(others.size, event.name.length) < NAMES_KEPT) others.add(event.name);
      try {
        const result = handler ? handler.call(script.handlers, event) : script.unhandled?.(event);
        if (typeof (result as PromiseLike<unknown> | undefined)?.then === 'function') await result;
      } catch (cause) {
        const who = handler ? 'A handler' : 'unhandled()';
        throw failure(`${who} threw on ${placeOf(number, event)}`, cause);
      }
    }
  }
  await attempt('end() threw', () => script.end?.());
  for (const name of uncalled) {
    const meant = nearestName(name, [...others]);
    if (meant) warn(`No event is called ${describe(name)}. Did you mean ${describe(meant)}?`);
  }
}
