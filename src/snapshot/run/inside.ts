// The life of a clone: it lets go of what is its parent's, says that it begins, calls the function
// and tells the outcome. The parent then kills it.
import * as timers from 'node:timers';
import { messageOf } from '../../base/errors.js';
import { openHeaps } from '../../heap.js';
import type { HeapHandle } from '../../native/heap.js';
import { observers } from '../../trace/observer.js';
import { SnapshotError, type SnapshotErrorCode } from '../errors.js';
import { cachingModules, dropCaches } from './caches.js';
import { channelTools, type Outcome, tell } from './channel.js';
import { guardedModules, installGuards } from './guards.js';
import { forwardOutput, openOutput } from './output.js';
import { realProcess } from './realm.js';
import { packThrown } from './thrown.js';
import { cancelTimers, pendingTimers, timerQueues } from './timers.js';

// Taken now, because a test may install fake timers later.
const { setImmediate, setTimeout } = timers;

/** For timers that keep no process alive, such as that of `AbortSignal.timeout`. */
const GRACE_MS = 1000;
/** The parent's listeners for these would report to its runner, or delete its files. */
const PROCESS_EVENTS = /^(SIG|exit$|beforeExit$|uncaughtException|unhandledRejection$)/;

export class Inside {
  private fd = -1;
  private resumeHeaps: (() => void)[] = [];
  private hadGrace = false;

  constructor(private readonly fn: () => unknown) {}

  /** In the parent, just before the fork. */
  prepare(): HeapHandle[] {
    cachingModules();
    channelTools();
    guardedModules();
    timerQueues();
    openOutput();
    const heaps = openHeaps.members();
    this.resumeHeaps = heaps.map((heap) => heap.beforeClone());
    return heaps.map((heap) => heap.store.memory.handle);
  }

  start(fd: number, pid: number): void {
    this.fd = fd;
    cancelTimers();
    // A trace or a profile is the parent's.
    observers.clear();
    for (const resume of this.resumeHeaps) resume();
    this.takeOverProcess(pid);
    dropCaches();
    forwardOutput((output) => tell(fd, output));
    installGuards((what) => this.fail('ERR_RUN_UNSUPPORTED', `In a clone, the function ${what}.`));
    tell(fd, { kind: 'ready' });
    void this.call();
  }

  ranDry(): void {
    if (this.hadGrace || pendingTimers().length === 0) {
      this.fail(
        'ERR_RUN_STUCK',
        "The function's promise will never settle: its clone has nothing left to wait for. The " +
          "parent's timers, sockets, servers, Workers and pending I/O do not run there.",
      );
    }
    this.hadGrace = true;
    setTimeout(() => {}, GRACE_MS);
  }

  private takeOverProcess(pid: number): void {
    const real = realProcess();
    for (const owner of new Set([process, real])) {
      Object.defineProperty(owner, 'pid', { value: pid });
      for (const event of owner.eventNames()) {
        if (PROCESS_EVENTS.test(String(event))) owner.removeAllListeners(event);
      }
    }
    real.setUncaughtExceptionCaptureCallback(null);
    // Unless the function has come to listen itself.
    for (const event of ['uncaughtException', 'unhandledRejection'] as const) {
      real.on(event, (thrown: unknown) => {
        if (real.listenerCount(event) === 1) this.threw(thrown);
      });
    }
    real.on('exit', (status) =>
      this.fail('ERR_RUN_DIED', `The function called process.exit(${status}) in its clone.`),
    );
  }

  private async call(): Promise<void> {
    try {
      const value = await this.fn();
      // A rejection that it has left unhandled comes to light first.
      setImmediate(() => this.returned(value));
    } catch (thrown) {
      this.threw(thrown);
    }
  }

  private returned(value: unknown): void {
    try {
      this.end({ kind: 'returned', value });
    } catch (cause) {
      const reason = messageOf(cause);
      this.fail('ERR_RUN_UNSUPPORTED', `The function's result cannot leave its clone: ${reason}`);
    }
  }

  private fail(code: SnapshotErrorCode, message: string): never {
    return this.threw(new SnapshotError(code, message));
  }

  private threw(thrown: unknown): never {
    try {
      return this.end({ kind: 'threw', thrown: packThrown(thrown) });
    } catch (cause) {
      const message = `What the function threw cannot leave its clone: ${messageOf(cause)}`;
      const error = new SnapshotError('ERR_RUN_UNSUPPORTED', message);
      return this.end({ kind: 'threw', thrown: packThrown(error) });
    }
  }

  /** The parent never answers this. */
  private end(outcome: Outcome): never {
    return tell(this.fd, outcome) as never;
  }
}
