// The life of a clone: it lets go of what is its parent's, says that it begins, calls the function,
// lets the work that it left pending end, and tells the outcome. The parent then kills it.
import * as timers from 'node:timers';
import { messageOf } from '../../base/errors.js';
import { openHeaps } from '../../heap.js';
import type { HeapHandle } from '../../native/heap.js';
import { nativeRun } from '../../native/run.js';
import { observers } from '../../trace/observer.js';
import { SnapshotError, type SnapshotErrorCode } from '../errors.js';
import { trackAnswers } from './answers.js';
import { ask, channelTools, encode, tell, tellEncoded } from './channel.js';
import { type Counted, Coverage } from './coverage/index.js';
import { guardedModules, installGuards, refuseDebugger } from './guards.js';
import { forwardHooks, type HookAnswer } from './loader-hooks.js';
import { mayBeLookingUp, renewNetwork } from './network.js';
import { forwardOutput, openOutput } from './output.js';
import { PendingWorkWait } from './pending-work.js';
import { takeOverProcess } from './process.js';
import { findRandomPools, renewRandomness } from './randomness.js';
import { packThrown } from './thrown.js';
import { cancelTimers, findFetchTimers, pendingTimers } from './timers.js';

// Taken now, because a test may install fake timers later.
const { clearTimeout, setImmediate, setTimeout } = timers;

/** For timers that keep no process alive, such as that of `AbortSignal.timeout`. */
const GRACE_MS = 1000;

export class Inside {
  private resumeHeaps: (() => void)[] = [];
  private coverage: Coverage | undefined;
  private wasLookingUp = false;
  private grace: NodeJS.Timeout | undefined;

  constructor(private readonly fn: () => unknown) {}

  /** In the parent, just before the fork. */
  prepare(): HeapHandle[] {
    this.coverage = new Coverage();
    channelTools();
    guardedModules();
    findFetchTimers();
    findRandomPools();
    openOutput();
    this.wasLookingUp = mayBeLookingUp();
    const heaps = openHeaps.members();
    this.resumeHeaps = heaps.map((heap) => heap.beforeClone());
    return heaps.map((heap) => heap.store.memory.handle);
  }

  /** In the parent. */
  addCoverage(counted: Counted): void {
    this.coverage?.add(counted);
  }

  start(pid: number): void {
    const refuse = (message: string) => this.fail('ERR_RUN_UNSUPPORTED', message);
    refuseDebugger();
    if (this.wasLookingUp) nativeRun().recoverLookUps();
    cancelTimers();
    // A trace or a profile is the parent's.
    observers.clear();
    for (const resume of this.resumeHeaps) resume();
    takeOverProcess(pid, {
      threw: (thrown) => this.threw(thrown),
      exited: (status) =>
        this.fail('ERR_RUN_DIED', `The function called process.exit(${status}) in its clone.`),
    });
    renewRandomness();
    renewNetwork();
    forwardOutput(tell);
    forwardHooks(ask<HookAnswer>, refuse);
    installGuards(refuse);
    trackAnswers();
    this.coverage?.reset();
    tell({ kind: 'ready' });
    void this.call();
  }

  ranDry(): void {
    if (this.grace || pendingTimers().length === 0) {
      this.fail(
        'ERR_RUN_STUCK',
        "The function's promise will never settle: its clone has nothing left to wait for. The " +
          "parent's timers, sockets, servers, Workers and pending I/O do not run there.",
      );
    }
    this.grace = setTimeout(() => {}, GRACE_MS);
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
    let outcome: Uint8Array;
    try {
      outcome = encode({ kind: 'returned', value });
    } catch (cause) {
      const reason = messageOf(cause);
      this.fail('ERR_RUN_UNSUPPORTED', `The function's result cannot leave its clone: ${reason}`);
    }
    clearTimeout(this.grace);
    new PendingWorkWait({
      warn: (text) => tell({ kind: 'warning', text }),
      done: () => this.end(outcome),
      stuck: (message) => this.fail('ERR_RUN_STUCK', message),
    }).look();
  }

  private fail(code: SnapshotErrorCode, message: string): never {
    return this.threw(new SnapshotError(code, message));
  }

  private threw(thrown: unknown): never {
    let outcome: Uint8Array;
    try {
      outcome = encode({ kind: 'threw', thrown: packThrown(thrown) });
    } catch (cause) {
      const message = `What the function threw cannot leave its clone: ${messageOf(cause)}`;
      const error = new SnapshotError('ERR_RUN_UNSUPPORTED', message);
      outcome = encode({ kind: 'threw', thrown: packThrown(error) });
    }
    return this.end(outcome);
  }

  /** The parent never answers an outcome. */
  private end(outcome: Uint8Array): never {
    const counted = this.coverage?.take();
    if (counted) tell(counted);
    return tellEncoded(outcome) as never;
  }
}
