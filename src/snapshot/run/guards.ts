// Names what cannot work in a clone when it is used. Otherwise the function would wait for an answer
// that never comes, or lose a message without a word.
import { before } from '../../base/intercept.js';
import { nativeRun } from '../../native/run.js';
import { realProcess } from './realm.js';

/** Ends the run. */
type Refuse = (what: string) => never;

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

function guardSockets(refuse: Refuse): void {
  const { net, dgram } = guardedModules();
  const check = (handle: Handle) => {
    const name = nativeRun().severedName(handle?.fd ?? -1);
    if (name !== null) refuse(`used an inherited ${name}. Open one inside the function`);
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
    if (!own.has(child)) refuse("tried to kill a child process of its parent's");
  });
  for (const owner of new Set([process, realProcess()])) {
    before(owner, ['send'], () => refuse("used process.send(), whose channel is its parent's"));
  }
}

function guardWorkers(refuse: Refuse): void {
  const { workers, diagnostics } = guardedModules();
  before(workers.Worker.prototype, ['postMessage', 'terminate'], () =>
    refuse('used a Worker, whose thread does not exist there'),
  );
  diagnostics.subscribe('worker_threads', () => refuse('started a Worker, which cannot run there'));
}

export function installGuards(refuse: Refuse): void {
  guardSockets(refuse);
  guardProcesses(refuse);
  guardWorkers(refuse);
}
