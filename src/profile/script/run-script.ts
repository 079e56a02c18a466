import { describe } from '../../base/describe.js';
import { nearestName } from '../../base/names.js';
import { HandlerError, reportOf } from './errors.js';
import type { TraceHandler, TraceScript } from './trace-event.js';
import { type NumberedEvent, readTraceBatches } from './trace-reader.js';

/** Enough to suggest a spelling, in bounded memory. */
const NAMES_KEPT = 1000;

async function callHook(script: TraceScript, hook: 'begin' | 'end'): Promise<void> {
  try {
    await script[hook]?.();
  } catch (cause) {
    throw new HandlerError(`${hook}() threw: ${reportOf(cause)}`, { cause });
  }
}

function handlerError(who: string, { number, event }: NumberedEvent, cause: unknown): HandlerError {
  const { name, pid, tid, timeUs } = event;
  return new HandlerError(
    `${who} threw on event ${number} (${describe(name)}, pid ${pid}, tid ${tid}, at ${timeUs} µs): ` +
      reportOf(cause),
    { cause },
  );
}

class Dispatcher {
  // A Map, because an event may be called `constructor`.
  readonly #handlers: Map<string, TraceHandler>;
  readonly #uncalled: Set<string>;
  readonly #otherNames = new Set<string>();

  constructor(private readonly script: TraceScript) {
    this.#handlers = new Map(Object.entries(script.handlers ?? {}));
    this.#uncalled = new Set(this.#handlers.keys());
  }

  async dispatch(batch: readonly NumberedEvent[]): Promise<void> {
    const { script } = this;
    for (const numbered of batch) {
      const { event } = numbered;
      const handler = this.#handlers.get(event.name);
      if (handler) this.#uncalled.delete(event.name);
      else if (this.#otherNames.size < NAMES_KEPT) this.#otherNames.add(event.name);
      try {
        const result = handler ? handler.call(script.handlers, event) : script.unhandled?.(event);
        if (typeof (result as PromiseLike<unknown> | undefined)?.then === 'function') await result;
      } catch (cause) {
        throw handlerError(handler ? 'A handler' : 'unhandled()', numbered, cause);
      }
    }
  }

  misspeltHandlers(): string[] {
    return [...this.#uncalled].flatMap((name) => {
      const meant = nearestName(name, [...this.#otherNames]);
      return meant
        ? [`No event is called ${describe(name)}. Did you mean ${describe(meant)}?`]
        : [];
    });
  }
}

/** Nothing of the script runs if the trace is broken. Resolves to warnings. */
export async function runScript(script: TraceScript, tracePath: string): Promise<string[]> {
  const dispatcher = new Dispatcher(script);
  let begun = false;
  for await (const batch of readTraceBatches(tracePath)) {
    if (!begun) await callHook(script, 'begin');
    begun = true;
    await dispatcher.dispatch(batch);
  }
  await callHook(script, 'end');
  return dispatcher.misspeltHandlers();
}
