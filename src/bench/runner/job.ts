import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { orElse } from '../../base/errors.js';
import { guardAgainstOrphan } from '../../process/guard.js';
import { describeEnding } from '../programs/execute.js';
import type { Cause, Heartbeat, Jobs, Outcome, Reply, Stage } from '../trial/protocol.js';
import { REPLY_FD } from '../trial/protocol.js';

export interface JobOptions {
  readonly nodeFlags?: readonly string[];
  /** How long the process may stay silent before it counts as hung. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
  readonly onHeartbeat?: (heartbeat: Heartbeat) => void;
}

const WATCHDOG_TICKS = 10;
const KEPT_ERROR_CHARACTERS = 16_384;
/** After a job's exit, wait this long for pipes that the workload's children may hold open. */
const DRAIN_MS = 1000;

/** Counts ticks instead of reading a clock, so that Ctrl-Z and `fg` are not taken for a hang. */
function startWatchdog(timeoutMs: number, onSilence: () => void) {
  let silentTicks = 0;
  const timer = setInterval(() => {
    if (++silentTicks > WATCHDOG_TICKS) onSilence();
  }, timeoutMs / WATCHDOG_TICKS);
  return {
    feed() {
      silentTicks = 0;
    },
    stop: () => clearInterval(timer),
  };
}

/** Passes the process's standard error on, and keeps its end. */
function tailOf(stream: Readable): () => string {
  let tail = '';
  stream.setEncoding('utf8').on('data', (text: string) => {
    process.stderr.write(text);
    tail = (tail + text).slice(-KEPT_ERROR_CHARACTERS);
  });
  return () => tail;
}

function crashOf(child: ChildProcess, stage: Stage, errorText: string): Cause {
  const how = describeEnding({ status: child.exitCode, signal: child.signalCode });
  const hint = child.signalCode === 'SIGKILL' ? 'The machine may have run out of memory.' : '';
  const clue = /^FATAL ERROR.*/m.exec(errorText)?.[0] ?? hint;
  const message = `The process crashed: it ${how} during ${stage}. ${clue}`.trim();
  return { code: 'ERR_TRIAL_CRASHED', message };
}

function hangOf(stage: Stage, timeoutMs: number): Cause {
  return {
    code: 'ERR_TRIAL_HUNG',
    message:
      `The process hung: no progress for ${Number((timeoutMs / 1000).toPrecision(3))} s ` +
      `during ${stage}. If it is only slow, raise --timeout.`,
  };
}

async function ended(child: ChildProcess): Promise<void> {
  const closed = new Promise((resolve) => child.once('close', resolve));
  await once(child, 'exit');
  await Promise.race([closed, sleep(DRAIN_MS, null, { ref: false })]);
  for (const stream of child.stdio) stream?.destroy();
}

/** Does a job in a fresh process. Whatever goes wrong there comes back as a failure. */
export async function runJob<Kind extends keyof Jobs>(
  kind: Kind,
  request: Jobs[Kind]['request'],
  { nodeFlags = [], timeoutMs, signal, onHeartbeat }: JobOptions,
): Promise<Outcome<Jobs[Kind]['answer']>> {
  signal?.throwIfAborted();
  const args = [
    ...nodeFlags,
    require.resolve('../trial/job-main.js'),
    JSON.stringify({ kind, ...request }),
  ];
  // What a workload prints goes to standard error: standard output is for results.
  const child = spawn(process.execPath, args, { stdio: ['ignore', 2, 'pipe', 'pipe'] });
  guardAgainstOrphan(child);
  const errorText = tailOf(child.stderr as Readable);
  const kill = () => child.kill('SIGKILL');
  let stage: Stage = 'loading';
  let outcome: Outcome<Jobs[Kind]['answer']> | undefined;

  const watchdog = startWatchdog(timeoutMs, () => {
    outcome ??= { failure: hangOf(stage, timeoutMs) };
    kill();
  });
  createInterface({ input: child.stdio[REPLY_FD] as Readable }).on('line', (line) => {
    // A process that dies while it writes leaves half a line.
    const reply = orElse<Reply<Jobs[Kind]['answer']> | undefined>(undefined, () =>
      JSON.parse(line),
    );
    watchdog.feed();
    if (reply && 'stage' in reply) {
      stage = reply.stage;
      onHeartbeat?.(reply);
    } else outcome ??= reply;
  });
  signal?.addEventListener('abort', kill);
  try {
    await ended(child);
  } finally {
    watchdog.stop();
    signal?.removeEventListener('abort', kill);
  }
  if (outcome) return outcome;
  // Ctrl-C reaches both processes, and the other may act on it first.
  if (child.signalCode === 'SIGINT' || child.signalCode === 'SIGTERM') await sleep(100);
  signal?.throwIfAborted();
  return { failure: crashOf(child, stage, errorText()) };
}
