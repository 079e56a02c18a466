// Runs a function in a clone of this thread, under a watchdog.
import * as timers from 'node:timers/promises';
import { messageOf, UnsupportedError } from '../base/errors.js';
import { Activity, type CloneHandle, nativeSnapshot } from '../native/snapshot.js';
import { atExit } from './at-exit.js';

// Taken now, because a test may install fake timers later.
const { setTimeout: sleep } = timers;

const POLL_MS = 10;
/** A working clone never sleeps. Counted in polls, so that a suspended process loses nothing. */
const MOST_ASLEEP_POLLS = 3000 / POLL_MS;
const IDLE_RETRY_MS = 4;
/** Concurrent marking keeps V8's threads busy for about a second per gigabyte. */
const MOST_IDLE_WAIT_MS = 60_000;
const PATIENCE_MS = 1000;

export interface CloneJob {
  /** The one descriptor that the clone may use. */
  readonly keepFd: number;
  /** Must not throw. */
  readonly body: () => string;
  readonly retries: number;
  readonly signal: AbortSignal;
}

async function cloneWhenIdle({ keepFd, body, signal }: CloneJob): Promise<CloneHandle> {
  const startMs = performance.now();
  for (let waitedMs = 0; waitedMs < MOST_IDLE_WAIT_MS; waitedMs = performance.now() - startMs) {
    signal.throwIfAborted();
    try {
      const clone = nativeSnapshot().tryCloneRuntime(keepFd, waitedMs > PATIENCE_MS, body);
      if (clone !== null) return clone;
    } catch (cause) {
      throw new UnsupportedError(messageOf(cause), { cause });
    }
    await sleep(IDLE_RETRY_MS);
  }
  throw new UnsupportedError(
    `V8's background threads were never idle in ${MOST_IDLE_WAIT_MS / 1000} s`,
  );
}

/** Resolves once the clone is gone, with whether it had to be killed. */
async function watch(clone: CloneHandle, signal: AbortSignal): Promise<boolean> {
  const native = nativeSnapshot();
  const cancelAtExit = atExit(() => native.killClone(clone, true));
  let asleepPolls = 0;
  let killed = false;
  for (let now = Activity.Working; now !== Activity.Ended; now = native.pollClone(clone)) {
    asleepPolls = now === Activity.Asleep ? asleepPolls + 1 : 0;
    killed ||= signal.aborted || now === Activity.Deadlocked || asleepPolls > MOST_ASLEEP_POLLS;
    if (killed) native.killClone(clone, false);
    await sleep(POLL_MS);
  }
  cancelAtExit();
  return killed;
}

/**
 * Resolves to what the body returned. An UnsupportedError means that no clone could do the work.
 * A clone that hangs is replaced. One that dies is not: it may have run out of memory.
 */
export async function runInClone(job: CloneJob): Promise<string> {
  for (let attempt = 0; attempt <= job.retries; attempt++) {
    const clone = await cloneWhenIdle(job);
    const killed = await watch(clone, job.signal);
    job.signal.throwIfAborted();
    const { pid, fate, reply } = nativeSnapshot().cloneEnding(clone);
    if (reply !== undefined) return reply;
    if (killed) continue;
    const hint = fate.endsWith('signal 9') ? ', as happens when memory runs out' : '';
    throw new Error(`the clone (process ${pid}) ${fate}${hint}`);
  }
  const tries = job.retries === 0 ? 'the only try' : `all ${job.retries + 1} tries`;
  throw new UnsupportedError(`the clone hung on ${tries}`);
}
