// Every way in which a thread can end and still be given a moment: its `exit` event, the exit of its
// parent, `terminate()`, and a signal that the program does not handle.

import { syncBuiltinESMExports } from 'node:module';
import { constants } from 'node:os';
import { isMainThread, threadId, Worker, type WorkerOptions } from 'node:worker_threads';
import { loadAddon } from '../../native/addon.js';

interface NativeFinisher {
  /** `finish` runs once at most, perhaps in the middle of other JavaScript. */
  setFinisher(threadId: number, finish: () => void): void;
  /** These two never return while a signal is killing the process. */
  finishThisThread(): void;
  finishIfDying(): void;
  /** These two wait for the threads' finishers. */
  finishThreads(threadIds: number[]): void;
  finishAllWorkers(): void;
  finishOnSignal(signal: number): void;
  leaveSignal(signal: number): void;
}

const DELAYED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK'] as const;

const finishers: (() => void)[] = [];

function finishOnSignals(native: NativeFinisher): void {
  for (const signal of DELAYED_SIGNALS.filter((name) => name in constants.signals)) {
    const number = constants.signals[signal];
    const delayUnlessHandled = (event: string | symbol): void => {
      if (event === signal && process.listenerCount(signal) === 0) native.finishOnSignal(number);
    };
    delayUnlessHandled(signal);
    process.on('removeListener', delayUnlessHandled);
    process.on('newListener', (event: string | symbol) => {
      if (event === signal) native.leaveSignal(number);
    });
  }
  // A program that kills itself does not get to its next line.
  process.kill = new Proxy(process.kill, {
    apply(kill, self, args) {
      const sent = Reflect.apply(kill, self, args);
      native.finishIfDying();
      return sent;
    },
  });
}

type Create = (options?: WorkerOptions) => Worker;

/** Lets `create` stand between the program and every `new Worker`, subclasses included. */
export function interceptWorkers(
  create: (options: WorkerOptions | undefined, proceed: Create) => Worker,
) {
  const threads: { Worker: typeof Worker } = require('node:worker_threads');
  threads.Worker = new Proxy(threads.Worker, {
    construct: (target, [file, options], newTarget) =>
      create(options, (chosen) => Reflect.construct(target, [file, chosen], newTarget)),
  });
  syncBuiltinESMExports();
}

function watchForTheEnd(): void {
  const native = loadAddon<NativeFinisher>();
  const childIds: number[] = [];
  interceptWorkers((options, proceed) => {
    const worker = proceed(options);
    childIds.push(worker.threadId);
    return worker;
  });
  native.setFinisher(threadId, () => {
    try {
      for (const finish of finishers) finish();
    } finally {
      if (isMainThread) native.finishAllWorkers();
      else native.finishThreads(childIds);
    }
  });
  process.on('exit', () => native.finishThisThread());
  Worker.prototype.terminate = new Proxy(Worker.prototype.terminate, {
    apply(terminate, worker: Worker, args) {
      native.finishThreads([worker.threadId]);
      return Reflect.apply(terminate, worker, args);
    },
  });
  if (isMainThread) finishOnSignals(native);
}

export function onThreadEnd(finish: () => void): void {
  if (finishers.push(finish) === 1) watchForTheEnd();
}
