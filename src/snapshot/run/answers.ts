// Tells a peer that owes the function an answer from one that is only left running.
import type { ChildProcess } from 'node:child_process';
import type { ClientRequest } from 'node:http';
import { guardedModules } from './guards.js';
import { scopeOf } from './internals.js';

interface FetchRequest {
  readonly upgrade: string | null;
}
type HttpRequest = ClientRequest & { readonly res: object | null };
type Child = ChildProcess & { readonly _handle: { hasRef(): boolean } | null };

const fetches = new Set<FetchRequest>();
const httpRequests = new Set<HttpRequest>();
const children = new Set<Child>();
const hasCallback = new WeakMap<Child, boolean>();

function subscribe<Message>(channel: string, hear: (message: Message) => unknown): void {
  guardedModules().diagnostics.subscribe(channel, (message) => hear(message as Message));
}

/** In the clone, before the function. An outer run's requests are not this one's. */
export function trackAnswers(): void {
  for (const asked of [fetches, httpRequests, children]) asked.clear();
  // The answer to an upgrade is not announced.
  subscribe<{ request: FetchRequest }>(
    'undici:request:create',
    ({ request }) => request.upgrade || fetches.add(request),
  );
  for (const end of ['headers', 'error']) {
    subscribe<{ request: FetchRequest }>(`undici:request:${end}`, ({ request }) =>
      fetches.delete(request),
    );
  }
  subscribe<{ request: HttpRequest }>('http.client.request.start', ({ request }) =>
    httpRequests.add(request.once('close', () => httpRequests.delete(request))),
  );
  subscribe<{ process: Child }>('child_process', ({ process: child }) =>
    children.add(child.once('close', () => children.delete(child))),
  );
}

/** `exec` and `execFile` keep their callback in the scope of the child's listener. */
function isAwaited(child: Child): boolean {
  if (!hasCallback.has(child)) {
    const listener = child.listeners('close').find(({ name }) => name === 'exithandler');
    hasCallback.set(child, Boolean(listener && scopeOf<{ callback: unknown }>(listener).callback));
  }
  return Boolean(hasCallback.get(child) && child._handle?.hasRef());
}

/** Names a question that has no answer yet. A response counts from its headers, since a body may never end. */
export function unanswered(): string | undefined {
  if (fetches.size > 0) return 'a fetch';
  if ([...httpRequests].some((request) => !request.res && !request.destroyed)) {
    return 'an HTTP request';
  }
  const child = [...children].find(isAwaited);
  return child && `the command \`${child.spawnargs.join(' ')}\``;
}
