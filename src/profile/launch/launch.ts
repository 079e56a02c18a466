// Runs a user's command with a preload in each of its Node threads. See thread.ts for the other side.
import { type StdioOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError, messageOf } from '../../base/errors.js';
import { withPreload } from './environment.js';
import { SignalRelay } from './relay.js';
import { readReports } from './reports.js';
import { awaitStragglers, type EnrolledThread, enrolledThreads } from './roll.js';

export interface LaunchOptions<Settings> {
  /** The real path of a CommonJS file that calls `joinLaunch(__filename)`. */
  readonly preload: string;
  /** Reaches every thread, as JSON. */
  readonly settings: Settings;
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
  readonly unfinished: EnrolledThread[];
  /** Whether the launcher got a signal meanwhile, even one that the program survived. */
  readonly interrupted: boolean;
}

export function startFailure(program: string, cause: unknown): InvalidArgumentError {
  const { code } = cause as NodeJS.ErrnoException;
  const reason = { ENOENT: 'there is no such program', EACCES: 'it is not executable' }[code ?? ''];
  const hint = /\.[cm]?[jt]s$/.test(program) ? ' Put `node` before a script.' : '';
  return new InvalidArgumentError(
    `Cannot run ${describe(program)}: ${reason ?? messageOf(cause)}.${hint}`,
    { cause },
  );
}

export async function launch<Report, Settings = unknown>(
  [program, ...args]: readonly string[],
  { preload, settings, stdio = 'inherit', onStart }: LaunchOptions<Settings>,
): Promise<Run<Report>> {
  if (!program) throw new InvalidArgumentError('Name a command to run, as in `-- node app.js`.');
  const folder = mkdtempSync(join(tmpdir(), 'forkmark-'));
  const relay = new SignalRelay();
  try {
    const env = withPreload(process.env, preload, { folder, settings });
    const child = spawn(program, args, { stdio, env });
    relay.relayTo(child);
    if (child.pid !== undefined) onStart?.(child.pid);
    const [status, signal] = await once(child, 'exit').catch((cause: unknown) => {
      throw startFailure(program, cause);
    });
    const interrupted = relay.received !== null;
    if (interrupted) await awaitStragglers(folder);
    const unfinished = enrolledThreads(folder);
    return { status, signal, interrupted, unfinished, reports: readReports(folder) };
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    await relay.close();
  }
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
