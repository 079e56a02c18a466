import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { nearestName } from '../../base/names.js';
import { HandlerError, reportOf } from './errors.js';
import type { TraceScript } from './trace-event.js';

const FUNCTIONS = ['begin', 'unhandled', 'end'] as const;
const EXPORTS = [...FUNCTIONS, 'handlers'];

type Exports = Record<string, unknown>;

const hasAnyExport = (module: unknown): module is Exports =>
  typeof module === 'object' && module !== null && EXPORTS.some((name) => name in module);

async function importModule(path: string): Promise<Exports> {
  if (/\.(json|log|gz)$/i.test(path)) {
    throw new InvalidArgumentError(
      `${describe(path)} is no module. Name the handlers, then the trace.`,
    );
  }
  if (!existsSync(path)) throw new InvalidArgumentError(`There is no file ${describe(path)}.`);
  try {
    return await import(pathToFileURL(path).href);
  } catch (cause) {
    throw new HandlerError(`Could not load ${describe(path)}: ${reportOf(cause)}`, { cause });
  }
}

function checkTypes(path: string, script: Exports): void {
  const expect = (what: string, wanted: string, value: unknown, ok: boolean): void => {
    if (ok) return;
    throw new InvalidArgumentError(
      `In ${describe(path)}, ${what} must be ${wanted}, not ${describe(value)}.`,
    );
  };
  for (const name of FUNCTIONS) {
    const value = script[name];
    expect(name, 'a function', value, value === undefined || typeof value === 'function');
  }
  const { handlers = {} } = script;
  const isPlain = Object.prototype.toString.call(handlers).match(/ (Object|Module)]$/) !== null;
  expect('handlers', 'an object of functions by event name', handlers, isPlain);
  for (const [name, handler] of Object.entries(handlers as Exports)) {
    expect(`the handler ${describe(name)}`, 'a function', handler, typeof handler === 'function');
  }
}

/** An export that looks like a slip for one that is missing, perf's `trace_end` included. */
function misspeltExports(script: Exports): string[] {
  const missing = EXPORTS.filter((name) => !(name in script));
  return Object.keys(script).flatMap((name) => {
    const meant = nearestName(name.replace(/^trace_/, ''), missing);
    return meant ? [`The export ${describe(name)} is not used. Did you mean '${meant}'?`] : [];
  });
}

export async function loadScript(
  path: string,
): Promise<{ script: TraceScript; warnings: string[] }> {
  const module = await importModule(path);
  // CommonJS shows all of its exports only under `default`.
  const script = hasAnyExport(module.default) ? { ...module, ...module.default } : module;
  const warnings = misspeltExports(script);
  if (!EXPORTS.some((name) => name in script)) {
    const problem = `${describe(path)} exports none of begin, handlers, unhandled and end.`;
    throw new InvalidArgumentError([problem, ...warnings].join(' '));
  }
  checkTypes(path, script);
  return { script, warnings };
}
