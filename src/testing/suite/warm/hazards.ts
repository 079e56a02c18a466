// Finds what a preload has left that would not work in a clone, or that all clones would share.
import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { constants, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { access } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Worker } from 'node:worker_threads';
import { orElse } from '../../../base/errors.js';

/** What has been told to close is given this many looks, since it closes in a later turn. */
const MOST_LOOKS = 20;
const LOOK_MS = 10;
const PENDING_REQUEST = /Req|^(Connect|Shutdown|Write)Wrap$/;

interface OpenSocket {
  readonly _handle?: { readonly fd?: number };
  readonly remoteAddress?: string;
  readonly remotePort?: number;
  address?(): AddressInfo | string | null;
}

const threadIds = () => readdirSync('/proc/self/task');

const descriptors = () =>
  readdirSync('/proc/self/fd').map((fd) => ({
    fd: Number(fd),
    target: orElse('', () => readlinkSync(`/proc/self/fd/${fd}`)),
  }));

function socketName(fd: number): string {
  const handles: OpenSocket[] = Reflect.get(process, '_getActiveHandles').call(process);
  const socket = handles.find(({ _handle }) => _handle?.fd === fd);
  if (socket?.remoteAddress) return `a socket open to ${socket.remoteAddress}:${socket.remotePort}`;
  const address = socket?.address?.();
  if (typeof address === 'string') return `a socket open on ${address}`;
  return address?.port ? `a socket open on ${address.address}:${address.port}` : 'a socket open';
}

function descriptorHazard(fd: number, target: string): string | undefined {
  if (target.startsWith('socket:')) return socketName(fd);
  const info = orElse('', () => readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8'));
  if (info.includes('inotify wd:')) return 'a file watcher open';
  const flags = Number.parseInt(/^flags:\s*(\d+)/m.exec(info)?.[1] ?? '0', 8);
  const updates = flags & (constants.O_WRONLY | constants.O_RDWR) && !(flags & constants.O_APPEND);
  const isFile =
    updates && !target.startsWith('/memfd:') && statSync(`/proc/self/fd/${fd}`).isFile();
  return isFile ? `the file ${target} open for update` : undefined;
}

/** Resolves to a function that names the first hazard that has arisen since, if there is one. */
export async function watchForHazards(): Promise<() => Promise<string | undefined>> {
  // This starts libuv's pool, whose threads a clone makes anew.
  await access('/');
  const oldThreads = new Set(threadIds());
  const oldTargets = new Set(descriptors().map(({ target }) => target));
  const workers: Worker[] = [];
  const children: ChildProcess[] = [];
  subscribe('worker_threads', (event) => workers.push((event as { worker: Worker }).worker));
  subscribe('child_process', (event) =>
    children.push((event as { process: ChildProcess }).process),
  );

  function look(): string | undefined {
    if (workers.some(({ threadId }) => threadId !== -1)) return 'a Worker running';
    const child = children.find((one) => one.pid && one.exitCode === null && !one.signalCode);
    if (child !== undefined) return `the child process ${child.spawnfile} running`;
    for (const { fd, target } of descriptors()) {
      const hazard = oldTargets.has(target) ? undefined : descriptorHazard(fd, target);
      if (hazard !== undefined) return hazard;
    }
    if (threadIds().every((id) => oldThreads.has(id))) return undefined;
    return 'a thread running, of a native addon or of module.register()';
  }

  return async () => {
    for (let looks = 1; ; looks++) {
      await nextTurn();
      while (process.getActiveResourcesInfo().some((kind) => PENDING_REQUEST.test(kind)))
        await sleep(1);
      const hazard = look();
      if (hazard === undefined || looks === MOST_LOOKS) return hazard;
      await sleep(LOOK_MS);
    }
  };
}
