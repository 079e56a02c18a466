// After `module.register()`, as under tsx, `import()` asks a thread that a clone lacks. So the clone
// asks its parent, which passes the request on to that thread.
import { internal, isLoaded, scopeOf } from './internals.js';
import { type PackedThrow, packThrown, unpackThrown } from './thrown.js';

const HOOKS = 'internal/modules/esm/hooks';

export interface HookRequest {
  readonly kind: 'hook';
  readonly method: string;
  readonly args: unknown[];
}
export type HookAnswer = { readonly value: unknown } | { readonly thrown: PackedThrow };

interface HooksThread {
  makeAsyncRequest(method: string, transfers: undefined, ...args: unknown[]): Promise<unknown>;
}
/** Node 20 has the first name for the class, and Node 26 the second. */
type Hooks = Partial<Record<'HooksProxy' | 'AsyncLoaderHookWorker', { prototype: object }>>;

let thread: HooksThread | undefined;

function hooksThread(): HooksThread {
  type Scope = { asyncLoaderHookWorker: HooksThread };
  type Loader = { getHooksProxy(): HooksThread };
  thread ??=
    scopeOf<Scope>(internal<Hooks>(HOOKS).AsyncLoaderHookWorker).asyncLoaderHookWorker ??
    internal<Loader>('internal/modules/esm/loader').getHooksProxy();
  return thread;
}

/** In the parent. */
export async function answerHook({ method, args }: HookRequest): Promise<HookAnswer> {
  try {
    return { value: await hooksThread().makeAsyncRequest(method, undefined, ...args) };
  } catch (thrown) {
    return { thrown: packThrown(thrown) };
  }
}

/** In the clone. */
export function forwardHooks(
  ask: (request: HookRequest) => HookAnswer,
  refuse: (message: string) => never,
): void {
  if (!isLoaded(HOOKS)) return;
  function makeSyncRequest(method: string, _transfers: unknown, ...args: unknown[]): unknown {
    if (method === 'register') {
      refuse(
        "In a clone, module.register() would change the parent's hooks. Call it before the run.",
      );
    }
    const answer = ask({ kind: 'hook', method, args });
    if ('thrown' in answer) throw unpackThrown(answer.thrown);
    return answer.value;
  }
  const makeAsyncRequest = async (...args: Parameters<typeof makeSyncRequest>) =>
    makeSyncRequest(...args);
  const { HooksProxy, AsyncLoaderHookWorker = HooksProxy } = internal<Hooks>(HOOKS);
  Object.assign(AsyncLoaderHookWorker?.prototype ?? {}, { makeSyncRequest, makeAsyncRequest });
}
