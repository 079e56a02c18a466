// Names what cannot work in a clone when it is used. Otherwise the function would wait for an answer
// that never comes, or lose a message without a word.
import { readdirSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { before } from '../../base/intercept.js';
import { nativeRun } from '../../native/run.js';
import { type Refuse, renewFileStreams } from './file-streams.js';
import { inspector } from './internals.js';
import { stopEcho } from './output.js';
import { realProcess } from './realm.js';

const OUTSIDE = 'Do that outside the run';

interface Modules {
  readonly net: typeof import('node:net');
  readonly dgram: typeof import('node:dgram');
  readonly processes: typeof import('node:child_process');
  readonly workers: typeof import('node:worker_threads');
  readonly diagnostics: typeof import('node:diagnostics_channel');
}
let modules: Modules | undefined;

/** Call it in the parent first, or each clone would load them again. */
export function guardedModules(): Modules {
  modules ??= {
    net: require('node:net'),
    dgram: require('node:dgram'),
    processes: require('node:child_process'),
    workers: require('node:worker_threads'),
    diagnostics: require('node:diagnostics_channel'),
  };
  return modules;
}

type Handle = { readonly fd?: number } | null | undefined;

function datagramHandle(socket: object): Handle {
  const keys = Object.getOwnPropertySymbols(socket);
  return keys.map((key) => Reflect.get(socket, key)?.handle).find(Boolean);
}

function severedName(fd: number): string | null {
  const severed = nativeRun().severedDescriptor(fd);
  const text = ({ address, port }: AddressInfo) => `${address}:${port}`;
  if (severed?.peer) return `socket to ${text(severed.peer)}`;
  if (severed?.local) return `socket on ${text(severed.local)}`;
  return severed && `pipe or local socket (descriptor ${fd})`;
}

function guardSockets(refuse: Refuse): void {
  const { net, dgram } = guardedModules();
  const check = (handle: Handle) => {
    const name = severedName(handle?.fd ?? -1);
    if (name !== null) refuse(`used an inherited ${name}`, 'Open one inside the function');
  };
  before(net.Socket.prototype, ['write', 'end', '_writeGeneric'], (socket) =>
    check(Reflect.get(socket, '_handle')),
  );
  before(dgram.Socket.prototype, ['send'], (socket) => check(datagramHandle(socket)));
}

function guardProcesses(refuse: Refuse): void {
  const { prototype } = guardedModules().processes.ChildProcess;
  const own = new WeakSet<object>();
  before(prototype, ['spawn'], (child) => own.add(child));
  before(prototype, ['kill'], (child) => {
    if (!own.has(child)) refuse("tried to kill a child process of its parent's", OUTSIDE);
  });
  for (const owner of new Set([process, realProcess()])) {
    before(owner, ['send'], () =>
      refuse("used process.send(), whose channel is its parent's", 'Return the message instead'),
    );
  }
}

function guardWorkers(refuse: Refuse): void {
  const { workers, diagnostics } = guardedModules();
  before(workers.Worker.prototype, ['postMessage', 'terminate'], () =>
    refuse('used a Worker, whose thread does not exist there', OUTSIDE),
  );
  diagnostics.subscribe('worker_threads', () =>
    refuse('started a Worker, which cannot run there', OUTSIDE),
  );
}

/** A debugger is served by a thread that a clone lacks, so a breakpoint there would never end. */
export function refuseDebugger(): void {
  const port = /:(\d+)\//.exec(inspector().url() ?? '')?.[1];
  if (port === undefined) return;
  const isAttached = readdirSync('/proc/self/fd').some((fd) => {
    const severed = nativeRun().severedDescriptor(Number(fd));
    return severed?.peer && severed.local?.port === Number(port);
  });
  if (!isAttached) return;
  throw new Error(
    'a debugger is attached, and cannot follow into one. Detach it, or call the function directly',
  );
}

/** A compiler such as tsx's uses a Worker or a socket, and the user has written neither. */
function isLoadingModule(): boolean {
  Error.stackTraceLimit = Infinity; // The run is about to end.
  return String(new Error().stack).includes('node:internal/modules/');
}

export function installGuards(endRun: (message: string) => never): void {
  const refuse: Refuse = (what, remedy) => {
    stopEcho();
    return endRun(
      isLoadingModule()
        ? `In a clone, the function loaded a module, and that module or its compiler (such as tsx) ${what}. Load the module before the run.`
        : `In a clone, the function ${what}. ${remedy}.`,
    );
  };
  guardSockets(refuse);
  guardProcesses(refuse);
  guardWorkers(refuse);
  renewFileStreams(refuse);
}
