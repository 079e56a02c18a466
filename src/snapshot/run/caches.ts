// What Node keeps for later use, and a clone must not share with its parent.
import { realGlobal } from './realm.js';

/** `randomUUID` draws this many at a time. */
const CACHED_UUIDS = 128;
const DISPATCHER = Symbol.for('undici.globalDispatcher.1');

/** Call it in the parent first, or each clone would load them again. */
export function cachingModules() {
  return {
    crypto: require('node:crypto') as typeof import('node:crypto'),
    clients: [require('node:http'), require('node:https')] as typeof import('node:http')[],
  };
}

export function dropCaches(): void {
  const { crypto, clients } = cachingModules();
  for (let i = 0; i < CACHED_UUIDS; i++) crypto.randomUUID();
  // Idle connections are the parent's. A mock or a proxy that `fetch` was given stays in place.
  for (const { globalAgent } of clients) Reflect.set(globalAgent, 'freeSockets', {});
  const Dispatcher: (new () => object) | undefined = Reflect.get(
    realGlobal(),
    DISPATCHER,
  )?.constructor;
  if (Dispatcher?.name === 'Agent') Reflect.set(realGlobal(), DISPATCHER, new Dispatcher());
}
