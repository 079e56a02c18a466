// Makes the network work in a clone, whose inherited sockets have been cut off. Each agent keeps
// its options, and forgets the parent's connections.
import { before, replaceMethod } from '../../base/intercept.js';
import { nativeRun } from '../../native/run.js';
import { internal, internalBinding, isLoaded } from './internals.js';
import { realGlobal, realProcess } from './realm.js';

const DISPATCHER_KEYS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));
/** The descriptions of the symbols under which undici keeps connections. */
const CONNECTION_FIELDS = ['clients', 'origins'];

/** A proxy agent passes requests on to other dispatchers. A mock's "clients" are its replies. */
function forgetFetchConnections(dispatcher: unknown, seen = new Set<unknown>()): void {
  const fields = Object(dispatcher);
  if (typeof fields.dispatch !== 'function' || 'disableNetConnect' in fields) return;
  if (seen.has(dispatcher)) return;
  seen.add(dispatcher);
  for (const key of Object.getOwnPropertySymbols(fields)) {
    const field = fields[key];
    if (!CONNECTION_FIELDS.includes(String(key.description))) forgetFetchConnections(field, seen);
    else if (Array.isArray(field)) field.length = 0;
    else field.clear();
  }
}

function forgetHttpConnections(): void {
  if (!isLoaded('_http_agent')) return;
  const seen = new WeakSet<object>();
  const { Agent } = internal<typeof import('node:http')>('_http_agent');
  before(Agent.prototype, ['addRequest'], (agent) => {
    if (seen.has(agent)) return;
    seen.add(agent);
    for (const field of ['freeSockets', 'sockets', 'requests']) {
      Reflect.set(agent, field, Object.create(null));
    }
    Reflect.set(agent, 'totalSocketCount', 0);
  });
}

interface DnsChannel {
  getServers(): [address: string, port: number][];
  setServers(servers: [family: number, address: string, port: number][]): void;
}
interface DnsUtilities {
  getDefaultResolver(): { _handle: DnsChannel };
}

/** The channel of `dns.resolve` holds the parent's queries, and the random ids of the next ones. */
function renewDnsChannel(): void {
  if (!isLoaded('internal/dns/utils')) return;
  const resolver = internal<DnsUtilities>('internal/dns/utils').getDefaultResolver();
  const inherited = resolver._handle;
  let own: DnsChannel | undefined;
  const open = (): DnsChannel => {
    const channel: DnsChannel = Reflect.construct(resolver.constructor, [])._handle;
    const servers = inherited.getServers();
    channel.setServers(servers.map(([host, port]) => [host.includes(':') ? 6 : 4, host, port]));
    return channel;
  };
  Object.defineProperty(resolver, '_handle', { get: () => (own ??= open()), configurable: true });
}

function keepAddresses(): void {
  const { TCP } = internalBinding<{ TCP: ObjectConstructor }>('tcp_wrap');
  const { UDP } = internalBinding<{ UDP: ObjectConstructor }>('udp_wrap');
  const ends = { getsockname: 'local', getpeername: 'peer' } as const;
  for (const { prototype } of [TCP, UDP]) {
    for (const [method, end] of Object.entries(ends)) {
      replaceMethod(
        prototype,
        method,
        (original) =>
          function (this: { readonly fd: number }, result: unknown) {
            const address = nativeRun().severedDescriptor(this.fd)?.[end];
            if (!address) return original.call(this, result);
            Object.assign(result as object, address);
            return 0;
          },
      );
    }
  }
}

/** In the parent. Threads share libuv's pool, and one cannot see another's requests. */
export function mayBeLookingUp(): boolean {
  const { isMainThread } = internal<typeof import('node:worker_threads')>('worker_threads');
  const resources = realProcess().getActiveResourcesInfo();
  return !isMainThread || resources.some((name) => /^(Get\w+InfoReqWrap|MessagePort)$/.test(name));
}

/** In the clone. */
export function renewNetwork(): void {
  for (const key of DISPATCHER_KEYS) forgetFetchConnections(Reflect.get(realGlobal(), key));
  forgetHttpConnections();
  renewDnsChannel();
  keepAddresses();
}
