// Every way in which a thread can end and still be given a moment: its `exit` event, the exit of its
// parent, `terminate()`, and a signal that the program does not handle.
import { subscribe } from 'node:diagnostics_channel';
import { constants } from 'node:os';
import { isMainThread, threadId, Worker } from 'node:worker_threads';
import { before, replaceMethod } from '../base/intercept.js';
import { loadAddon } from '../native/addon.js';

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
    const delayUnlessHandled = () => process.listenerCount(signal) || native.finishOnSignal(number);
    delayUnlessHandled();
    process.on('removeListener', (event) => event === signal && delayUnlessHandled());
    process.on('newListener', (event) => event === signal && native.leaveSignal(number));
  }
  // A program that kills itself does not get to its next line.
  replaceMethod(process, 'kill', (kill) => (pid, signal) => {
    const sent = kill.call(process, pid, signal);
    native.finishIfDying();
    return sent;
  });
}

export function onThreadEnd(finish: () => void): void {
  if (finishers.push(finish) > 1) return;
  const native = loadAddon<NativeFinisher>();
  const childIds: number[] = [];
  subscribe('worker_threads', (event) =>
    childIds.push((event as { worker: Worker }).worker.threadId),
  );
  native.setFinisher(threadId, () => {
    try {
      for (const each of finishers) each();
    } finally {
      if (isMainThread) native.finishAllWorkers();
      else native.finishThreads(childIds);
    }
  });
  process.on('exit', () => native.finishThisThread());
  before(Worker.prototype, ['terminate'], (worker) => native.finishThreads([worker.threadId]));
  if (isMainThread) finishOnSignals(native);
}
