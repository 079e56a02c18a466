// Before version 7, undici starts to compile its HTTP parser as it loads, on V8's threads. A clone
// that is made meanwhile never gets the parser, and its `fetch` would hang until the time-out.
import { openSessions } from './coverage/v8.js';
import { internal, isLoaded, scopeOf, UNDICI } from './internals.js';

const CLIENT_FILE = /\/undici\/lib\/(dispatcher\/client-h1|client)\.js$/;

/** Node's copy is one bundle, which keeps a function for each of its modules. */
function bundledClient(): unknown {
  type Bundle = { require_client_h1(): unknown };
  return scopeOf<Bundle>(internal<{ Headers: unknown }>(UNDICI).Headers).require_client_h1?.();
}

/** By the name of each copy of undici that has been seen. */
const compilations = new Map<string, unknown>();

/** In the parent. Resolves once no copy of undici is compiling. */
export async function awaitFetchParsers(): Promise<void> {
  const names = Object.keys(require.cache).filter((path) => CLIENT_FILE.test(path));
  if (isLoaded(UNDICI)) names.push(UNDICI);
  for (const name of names.filter((each) => !compilations.has(each))) {
    openSessions(); // It costs a full collection if the inspector has been used first.
    const client = name === UNDICI ? bundledClient() : require.cache[name]?.exports;
    compilations.set(name, scopeOf<{ llhttpPromise: unknown }>(client).llhttpPromise);
  }
  await Promise.allSettled(compilations.values());
}
