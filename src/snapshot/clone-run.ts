// Runs a function in a clone of this thread, under a watchdog.
import { performance } from 'node:perf_hooks';
import * as timers from 'node:timers/promises';
import { messageOf, UnsupportedError } from '../base/errors.js';
import {
  Activity,
  type CloneEnding,
  type CloneHandle,
  nativeSnapshot,
} from '../native/snapshot.js';
import { atExit } from './at-exit.js';
import type { MemoryBudget } from './memory-budget.js';

// Taken now, because a test may install fake timers later.
const { setTimeout: sleep } = timers;

const POLL_MS = 10;
const MOST_ASLEEP_MS = 3000;
const IDLE_RETRY_MS = 4;
/** Concurrent marking keeps V8's threads busy for about a second per gigabyte. */
const MOST_IDLE_WAIT_MS = 60_000;
const PATIENCE_MS = 1000;
/** A look at the free memory reads a dozen files. */
const POLLS_PER_MEMORY_LOOK = 5;

export interface CloneJob {
  /** The one descriptor that the clone may use. */
  readonly keepFd: number;
  /** Must not throw. */
  readonly body: () => string;
  readonly retries: number;
  readonly budget: MemoryBudget;
  readonly signal: AbortSignal;
}

/** Calls `tryClone` until it gives a clone. What it throws is the reason why there can be none. */
export async function cloneWhenIdle<Clone>(
  tryClone: (impatient: boolean) => Clone | null | Promise<Clone | null>,
  signal: AbortSignal,
): Promise<Clone> {
  const startMs = performance.now();
  for (let waitedMs = 0; waitedMs < MOST_IDLE_WAIT_MS; waitedMs = performance.now() - startMs) {
    signal.throwIfAborted();
    try {
      const clone = await tryClone(waitedMs > PATIENCE_MS);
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

/**
 * Resolves once the clone is gone, with whether it had to be killed. `hangs` is told what the clone
 * is doing, and how long it has been seen to do so.
 */
export async function watch(
  clone: CloneHandle,
  signal: AbortSignal,
  hangs: (activity: Activity, forMs: number) => boolean,
): Promise<boolean> {
  const native = nativeSnapshot();
  const cancelAtExit = atExit(() => native.killClone(clone, true));
  let killed = false;
  // Counted in polls, so that a suspended process loses nothing.
  for (let now = Activity.Working, polls = 0; now !== Activity.Ended; ) {
    killed ||= signal.aborted || hangs(now, polls * POLL_MS);
    if (killed) native.killClone(clone, false);
    await (killed ? sleep(1) : sleep(POLL_MS, undefined, { signal }).catch(() => {}));
    const before: Activity = now;
    now = native.pollClone(clone);
    polls = now === before ? polls + 1 : 0;
  }
  cancelAtExit();
  return killed;
}

/** Such as "the clone (process 7) was killed by signal 11". */
export function fateText({ pid, fate }: CloneEnding): string {
  const hint = fate.endsWith('signal 9') ? ', as happens when memory runs out' : '';
  return `the clone (process ${pid}) ${fate}${hint}`;
}

/** A clone with one thread and no event loop never sleeps while it works. */
const stopsWorking = (activity: Activity, forMs: number): boolean =>
  activity === Activity.Deadlocked || (activity === Activity.Asleep && forMs >= MOST_ASLEEP_MS);

/**
 * Resolves to what the body returned. An UnsupportedError means that no clone could do the work.
 * A clone that hangs is replaced. One that dies or passes its budget is not.
 */
export async function runInClone(job: CloneJob): Promise<string> {
  const { budget } = job;
  const tryClone = (impatient: boolean) =>
    nativeSnapshot().tryCloneRuntime(job.keepFd, impatient, job.body, budget.mostBytes);
  let polls = 0;
  const mustEnd = (activity: Activity, forMs: number) =>
    stopsWorking(activity, forMs) || (polls++ % POLLS_PER_MEMORY_LOOK === 0 && budget.runsShort());
  for (let attempt = 0; attempt <= job.retries; attempt++) {
    const clone = await cloneWhenIdle(tryClone, job.signal);
    const killed = await watch(clone, job.signal, mustEnd);
    job.signal.throwIfAborted();
    const ending = nativeSnapshot().cloneEnding(clone);
    if (ending.reply !== undefined) return ending.reply;
    const shortage = budget.whyEnded(ending);
    if (shortage !== undefined) throw new Error(shortage);
    if (killed) continue;
    throw new Error(
      `the clone (process ${ending.pid}) ${ending.fate}${budget.figuresOfDeath(ending)}`,
    );
  }
  const tries = job.retries === 0 ? 'the only try' : `all ${job.retries + 1} tries`;
  throw new UnsupportedError(`the clone hung on ${tries}`);
}
