// The life of a worker that is a clone. It becomes the process that the runner asked for, and ends
// as Node does, so its status and its `exit` listeners mean what they always do.
import { pathToFileURL } from 'node:url';
import { openHeaps } from '../../../heap.js';
import { nativeRun } from '../../../native/run.js';
import type { CloneHandle } from '../../../native/snapshot.js';
import { nativeWorkers } from '../../../native/workers.js';
import { awaitFetchParsers } from '../../../snapshot/run/fetch-parser.js';
import { findRandomPools, renewRandomness } from '../../../snapshot/run/randomness.js';
import { pendingTimers } from '../../../snapshot/run/timers.js';
import type { Job, Recipe } from '../protocol.js';
import { runScript, UNFINISHED } from './script.js';

interface Order {
  readonly recipe: Recipe;
  readonly job: Job;
  /** In the clone: removes the warm process's own listeners. */
  disown(): void;
}

// Taken now, because a test may replace them.
const { queueMicrotask } = globalThis;
const reallyExit: (status: number) => never = Reflect.get(process, 'reallyExit').bind(process);

/** A preload's timers and signal listeners go on, as in a process that had loaded it itself. */
function resumePreloads(): void {
  const timers = pendingTimers().filter((timer) => timer.hasRef());
  for (const timer of timers) timer.unref();
  for (const timer of timers) timer.ref();
  const events: NodeJS.EventEmitter = process;
  for (const event of events.eventNames().filter((name) => /^SIG/.test(String(name)))) {
    const listeners = events.rawListeners(event) as (() => void)[];
    events.removeAllListeners(event);
    for (const listener of listeners) events.on(event, listener);
  }
}

/** What a listener throws is an uncaught exception, and must not reach the addon. */
function emit(event: 'beforeExit' | 'exit'): boolean {
  try {
    (process as NodeJS.EventEmitter).emit(event, Number(process.exitCode ?? 0));
    return true;
  } catch (thrown) {
    queueMicrotask(() => {
      throw thrown;
    });
    return false;
  }
}

class Life {
  private isScriptPending = true;
  private hasBeenDry = false;
  private hasExited = false;

  constructor(private readonly order: Order) {}

  start(pid: number, fd: number): void {
    nativeWorkers().adoptDescriptors(nativeWorkers().receiveDescriptors(fd));
    Object.defineProperty(process, 'pid', { value: pid });
    this.order.disown();
    resumePreloads();
    renewRandomness();
    void this.run();
  }

  private async run(): Promise<void> {
    const scriptUrl = pathToFileURL(this.order.job.script).href;
    await runScript(this.order.recipe, this.order.job);
    // A script that is not CommonJS may still be in a top-level `await`. Node reports its error.
    if (process.mainModule === undefined) await import(scriptUrl).catch(() => {});
    this.isScriptPending = false;
  }

  ranDry(hadWork: boolean): void {
    if (!this.hasExited && (hadWork || !this.hasBeenDry)) {
      this.hasBeenDry = true;
      emit('beforeExit');
      return;
    }
    if (!this.hasExited) {
      this.hasExited = true;
      if (this.isScriptPending) process.exitCode ??= UNFINISHED;
      Reflect.set(process, '_exiting', true);
      if (!emit('exit')) {
        process.exitCode ||= 1;
        return;
      }
    }
    reallyExit(Number(process.exitCode ?? 0));
  }
}

/** Null while V8's background threads are at work. The clone waits for its descriptors on `fd`. */
export async function tryWorkerClone(order: Order, impatient: boolean) {
  await awaitFetchParsers();
  const life = new Life(order);
  let resumeHeaps: (() => void)[] = [];
  return new Promise<{ clone: CloneHandle; fd: number } | null>((resolve, reject) => {
    nativeRun().tryFullClone(
      {
        ownsAllThreads: true,
        prepare() {
          nativeWorkers().skipTeardownAtExit();
          findRandomPools();
          const heaps = openHeaps.members();
          resumeHeaps = heaps.map((heap) => heap.beforeClone());
          return heaps.map((heap) => heap.store.memory.handle);
        },
        forked: (clone, fd) => resolve(clone && { clone, fd }),
        refused: (reason) => reject(new Error(reason)),
        start(pid, fd) {
          for (const resume of resumeHeaps) resume();
          life.start(pid, fd);
        },
        ranDry: (hadWork) => life.ranDry(hadWork),
      },
      impatient,
    );
  });
}
