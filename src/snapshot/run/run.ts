// The parent's side of snapshot.run(). inside.ts is the clone's.
import { AsyncResource } from 'node:async_hooks';
import type { Socket } from 'node:net';
import * as timers from 'node:timers';
import { transferableAbortController } from 'node:util';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError, UnsupportedError } from '../../base/errors.js';
import { checkOptionNames } from '../../base/names.js';
import { type CloneHooks, hasNativeRun, nativeRun } from '../../native/run.js';
import { Activity, type CloneHandle, nativeSnapshot } from '../../native/snapshot.js';
import { cloneWhenIdle, fateText, watch } from '../clone-run.js';
import { SnapshotError } from '../errors.js';
import { checkOptions } from '../heap-snapshot-options.js';
import { answer, listen, type Message, type Outcome } from './channel.js';
import { awaitFetchParsers } from './fetch-parser.js';
import { Inside } from './inside.js';
import { answerHook } from './loader-hooks.js';
import { print } from './output.js';
import { leaveDomains } from './process.js';
import { unpackThrown } from './thrown.js';

export interface RunOptions {
  /** Ends the clone and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** For the whole call, up to 24 days. Default: 10 minutes. */
  readonly timeoutMs?: number;
}

// Taken now, because a test may install fake timers later.
const { clearTimeout, setImmediate, setTimeout } = timers;

/** Node's own class, where a test environment such as jsdom has replaced the global one. */
const newAbortController = transferableAbortController;

const DEFAULT_TIMEOUT_MS = 10 * 60_000;
/** A Worker may hold a lock at the fork. Only a clone whose function has not begun is replaced. */
const MOST_TRIES = 8;
/** Its threads are looked at one by one, so a single look proves nothing. */
const DEADLOCK_MS = 300;

interface Clone {
  readonly handle: CloneHandle;
  readonly fd: number;
  readonly inside: Inside;
}

async function tryClone(fn: () => unknown, impatient: boolean): Promise<Clone | null> {
  if (!hasNativeRun()) throw new Error('only on Linux can JavaScript go on in a clone');
  await awaitFetchParsers();
  const inside = new Inside(fn);
  return new Promise((resolve, reject) => {
    const hooks: CloneHooks = {
      prepare: () => inside.prepare(),
      forked: (handle, fd) => resolve(handle && { handle, fd, inside }),
      refused: (reason) => reject(new Error(reason)),
      start: (pid) => inside.start(pid),
      ranDry: () => inside.ranDry(),
    };
    nativeRun().tryFullClone(hooks, impatient);
  });
}

const noClone = (reason: string, options?: ErrorOptions) =>
  new UnsupportedError(`The function was not run, for want of a clone: ${reason}.`, options);

const isDeadlocked = (activity: Activity, forMs: number): boolean =>
  activity === Activity.Deadlocked && forMs >= DEADLOCK_MS;

/**
 * Resolves with null if the clone hung before the function began. It is gone by then, unless the
 * function has returned: its end takes as long as its fork, and need hold nobody up.
 */
async function attend({ handle, fd, inside }: Clone, signal: AbortSignal): Promise<Outcome | null> {
  const over = newAbortController();
  const stop = () => {
    nativeSnapshot().killClone(handle, false);
    over.abort(null);
  };
  let begun = false;
  let outcome: Outcome | undefined;
  let failure: { thrown: unknown } | undefined;
  const fail = (thrown: unknown) => {
    failure = { thrown };
    stop();
  };

  signal.addEventListener('abort', stop);
  if (signal.aborted) stop();
  let socket: Socket | undefined;
  const killed = await new Promise<boolean>((resolve, reject) => {
    // One more turn reads what it said last.
    watch(handle, over.signal, isDeadlocked).then((hung) => setImmediate(resolve, hung), reject);
    const hear = (message: Message): void => {
      if (over.signal.aborted) return;
      begun = true;
      if (message.kind === 'returned' || message.kind === 'threw') {
        outcome = message;
        stop();
        if (message.kind === 'returned') resolve(true);
      } else if (message.kind === 'hook') {
        answerHook(message)
          .then((value) => answer(channel, value))
          .catch(fail);
      } else if (message.kind !== 'ready') {
        if (message.kind === 'coverage') inside.addCoverage(message);
        else print(message);
        answer(channel);
      }
    };
    const channel = listen(fd, { hear, fail });
    socket = channel;
  });
  signal.removeEventListener('abort', stop);
  socket?.destroy();

  if (outcome) return outcome;
  if (failure) throw failure.thrown;
  signal.throwIfAborted();
  if (killed && !begun) return null;
  if (killed) {
    throw new SnapshotError(
      'ERR_RUN_STUCK',
      'The function waited for another thread, such as a Worker, that its clone does not have.',
    );
  }
  const ending = nativeSnapshot().cloneEnding(handle);
  if (!begun) throw noClone(ending.reply ?? fateText(ending));
  throw new SnapshotError('ERR_RUN_DIED', `The function did not finish: ${fateText(ending)}.`);
}

async function outcomeOf(fn: () => unknown, signal: AbortSignal): Promise<Outcome> {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const cloning = cloneWhenIdle((impatient) => tryClone(fn, impatient), signal);
    const clone = await cloning.catch((cause: Error) => {
      signal.throwIfAborted();
      throw noClone(cause.message.replace(/\.$/, ''), { cause });
    });
    const outcome = await attend(clone, signal);
    if (outcome !== null) return outcome;
  }
  throw noClone(`all ${MOST_TRIES} hung at their start`);
}

function checkRunOptions(owner: string, options: RunOptions): void {
  checkOptionNames(owner, options, ['signal', 'timeoutMs']);
  checkOptions(options);
}

/**
 * Calls `fn` in a throw-away clone of this process, and resolves to a structured clone of its
 * result. Nothing else that it does to memory comes back. The clone is made once the caller has
 * returned to the event loop.
 */
export async function run<Result>(
  fn: () => Result,
  options: RunOptions = {},
): Promise<Awaited<Result>> {
  if (typeof fn !== 'function') {
    throw new InvalidArgumentError(`snapshot.run() takes a function, not ${describe(fn)}.`);
  }
  checkRunOptions('snapshot.run()', options);
  const { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  if (signal?.aborted) throw signal.reason;

  const stop = newAbortController();
  const abort = () => stop.abort(signal?.reason);
  const timer = setTimeout(() => {
    const message = `The function timed out: it took more than timeoutMs, ${timeoutMs} ms.`;
    stop.abort(new SnapshotError('ERR_RUN_TIMEOUT', message));
  }, timeoutMs);
  signal?.addEventListener('abort', abort);
  try {
    const call = AsyncResource.bind(() => {
      leaveDomains();
      return fn();
    });
    const outcome = await outcomeOf(call, stop.signal);
    if (outcome.kind === 'threw') throw unpackThrown(outcome.thrown);
    return outcome.value as Awaited<Result>;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}
