// The random numbers that Node has drawn in advance, which a clone must not share with its parent.
// They are replaced where they lie, so a mock stays in place and sees no call. OpenSSL notices a
// fork by itself.
import { createContext, isContext, Script } from 'node:vm';
import { before } from '../../base/intercept.js';
import { nativeRun } from '../../native/run.js';
import { internal, isLoaded, scopeOf, UNDICI } from './internals.js';
import { realProcess } from './realm.js';

const random = () => internal<typeof import('node:crypto')>('internal/crypto/random');

function required(pool: Uint8Array | undefined, owner: string): Uint8Array {
  if (!pool) throw new Error(`this build of Node hides the random numbers of ${owner}`);
  return pool;
}

function findCryptoPools(): Uint8Array[] {
  random().randomUUID(); // The first call makes the pool.
  const scope = scopeOf<Record<'randomCache' | 'uuidData', Uint8Array>>(random().randomInt);
  return [required(scope.randomCache, 'randomInt()'), required(scope.uuidData, 'randomUUID()')];
}

/** Undefined for a version that draws each mask by itself. */
function findWebSocketMasks(): Uint8Array | undefined {
  type Bundle = { require_frame(): { WebsocketFrameSend: unknown } };
  const bundle = scopeOf<Bundle>(internal<{ Headers: unknown }>(UNDICI).Headers);
  const frame = bundle.require_frame?.().WebsocketFrameSend;
  scopeOf<{ generateMask(): void }>(frame).generateMask?.(); // The first call makes the pool.
  return scopeOf<{ buffer: Uint8Array }>(frame).buffer;
}

let cryptoPools: Uint8Array[] | undefined;
let webSocket: { readonly masks: Uint8Array | undefined } | undefined;

/** In the parent. */
export function findRandomPools(): void {
  cryptoPools ??= findCryptoPools();
  if (isLoaded(UNDICI)) webSocket ??= { masks: findWebSocketMasks() };
}

const { runInContext } = Script.prototype;
const reseed = (context: object) =>
  nativeRun().reseedMathRandom(runInContext.call(new Script('({})'), context));

function reseedContexts(): void {
  const { getHeapStatistics } = internal<typeof import('node:v8')>('v8');
  // A reseed reaches the older contexts too, and a new one is the newest.
  if (getHeapStatistics().number_of_native_contexts > 1) reseed(createContext());
  else nativeRun().reseedMathRandom({});
  // V8 seeds a later context from a generator of its own, which is also the parent's.
  const reseeded = new WeakSet<object>();
  before(Script.prototype, ['runInContext'], (_script, [context]) => {
    if (!isContext(Object(context)) || reseeded.has(context as object)) return;
    reseeded.add(context as object);
    reseed(context as object);
  });
}

/** In the clone. */
export function renewRandomness(): void {
  // An empty pool may be waiting for a refill that only the parent will get.
  random().randomInt(2);
  for (const pool of [...(cryptoPools ?? []), webSocket?.masks]) {
    if (pool) random().randomFillSync(pool);
  }
  const isSeeded = realProcess().execArgv.some((flag) => /^--random[-_]seed\b/.test(flag));
  if (!isSeeded) reseedContexts();
}
