// Runs a user's command with a preload in each of its Node threads. See thread.ts for the other side.
import { type StdioOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { describe } from '../../base/describe.js';
import { fileError, InvalidArgumentError, messageOf } from '../../base/errors.js';
import { withScratchFolder } from '../../base/scratch.js';
import { escapeControls } from '../../base/terminal-text.js';
import {
  enrolledThreads,
  orElse,
  readReports,
  store,
  type ThreadId,
  withPreload,
} from './folder.js';
import { SignalRelay } from './relay.js';

export type Subject = Readonly<{ command: readonly string[]; title: string; isWorkload?: boolean }>;

interface LaunchOptions {
  /** The real path of a CommonJS file that calls `joinLaunch(__filename)`. */
  readonly preload: string;
  readonly settings: object;
  /** By default the program has the launcher's own input and output. */
  readonly stdio?: StdioOptions;
  readonly onStart?: (pid: number) => void;
}

/** How a program ended: one of the two is null. */
export interface Ending {
  readonly status: number | null;
  readonly signal: NodeJS.Signals | null;
}

export interface Run<Report> extends Ending {
  readonly reports: Report[];
  /** Threads that called `onEnd` and were killed outright, stayed blocked or are still running. */
  readonly unfinished: ThreadId[];
  /** Whether the launcher got a signal meanwhile, even one that the program survived. */
  readonly interrupted: boolean;
}

const PATIENCE_MS = 3000;

export const say = (text: string): void => console.error(`forkmark: ${escapeControls(text)}`);

export function startFailure(program: string, cause: unknown): InvalidArgumentError {
  const { code } = cause as NodeJS.ErrnoException;
  const reason = { ENOENT: 'there is no such program', EACCES: 'it is not executable' }[code ?? ''];
  const hint = /\.[cm]?[jt]s$/.test(program) ? ' Put `node` before a script.' : '';
  return new InvalidArgumentError(
    `Cannot run ${describe(program)}: ${reason ?? messageOf(cause)}.${hint}`,
    { cause },
  );
}

/** After Ctrl-C a shell or npm may die at once, while the Node under it is still reporting. */
async function awaitStragglers(folder: string): Promise<void> {
  const isAlive = ({ pid }: ThreadId) => orElse(false, () => process.kill(pid, 0));
  const deadlineMs = performance.now() + PATIENCE_MS;
  while (enrolledThreads(folder).some(isAlive) && performance.now() < deadlineMs)
    await setTimeout(10);
}

export async function launch<Report>(
  [program, ...args]: readonly string[],
  { preload, settings, stdio = 'inherit', onStart }: LaunchOptions,
): Promise<Run<Report>> {
  if (!program) throw new InvalidArgumentError('Name a command to run, as in `-- node app.js`.');
  const relay = new SignalRelay();
  return withScratchFolder(async (folder) => {
    try {
      store(folder, 'settings', settings);
    } catch (cause) {
      throw fileError(`write in ${folder}`, cause);
    }
    const child = spawn(program, args, { stdio, env: withPreload(process.env, preload, folder) });
    relay.relayTo(child);
    if (child.pid !== undefined) onStart?.(child.pid);
    const [status, signal] = await once(child, 'exit').catch((cause: unknown) => {
      throw startFailure(program, cause);
    });
    const interrupted = relay.received !== null;
    if (interrupted) await awaitStragglers(folder);
    const unfinished = enrolledThreads(folder);
    return { status, signal, interrupted, unfinished, reports: readReports<Report>(folder) };
  }).finally(() => relay.close());
}

/** Makes this process end as the program did, once its own output is written. */
export function endLike({ status, signal }: Ending): void {
  process.exitCode = signal === null ? (status ?? 1) : 128 + constants.signals[signal];
  if (signal === null || process.platform === 'win32') return;
  process.once('exit', () => {
    // Removing a last listener restores the default action, which Node changes for some signals.
    if (signal !== 'SIGKILL') process.on(signal, () => {}).removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}
