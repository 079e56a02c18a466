// The start and the end of a user's program.
import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, resolve } from 'node:path';
import { getSystemErrorName } from 'node:util';
import { describe } from '../base/describe.js';
import { InvalidArgumentError, messageOf } from '../base/errors.js';
import { nativeProgram } from '../native/program.js';

/** How a program ended: one of the two is null. */
export interface Ending {
  readonly status: number | null;
  readonly signal: NodeJS.Signals | null;
}

function namesBatchFile(program: string): boolean {
  if (process.platform !== 'win32') return false;
  const names = /\.(cmd|bat)$/i.test(program) ? [program] : [`${program}.cmd`, `${program}.bat`];
  const folders = ['.', ...(process.env.PATH ?? '').split(delimiter)];
  return folders.some((folder) => names.some((name) => existsSync(resolve(folder, name))));
}

/** `spawn` cannot start one, such as `npm`, nor quote arguments for it. */
async function spawnBatchFile(program: string, args: string[], options: SpawnOptions) {
  const { x } = await import('tinyexec');
  const nodeOptions = { windowsHide: false, ...options };
  return x(program, args, { nodePath: false, nodeOptions }).process as ChildProcess;
}

function cannotRun(program: string, cause: unknown): InvalidArgumentError {
  const { code = '' } = cause as NodeJS.ErrnoException;
  const reason = { ENOENT: 'there is no such program', EACCES: 'it is not executable' }[code];
  const hint = /\.[cm]?[jt]s$/.test(program) ? ' Put `node` before a script.' : '';
  const message = `Cannot run ${describe(program)}: ${reason ?? messageOf(cause)}.${hint}`;
  return new InvalidArgumentError(message, { cause });
}

export async function runToEnd(
  [program, ...args]: readonly string[],
  options: SpawnOptions,
  onStart: (child: ChildProcess, pid: number) => void,
): Promise<Ending> {
  if (!program) throw new InvalidArgumentError('Name a command to run, as in `-- node app.js`.');
  const native = process.platform === 'linux' ? nativeProgram() : null;
  try {
    const child = namesBatchFile(program)
      ? await spawnBatchFile(program, args, options)
      : spawn(program, args, options);
    if (child.pid !== undefined) {
      native?.reportNamelessSignals?.(child.pid);
      onStart(child, child.pid);
    }
    const [status, signal] = await once(child, 'exit');
    return { status, signal };
  } catch (cause) {
    throw cannotRun(program, cause);
  }
}

/** Replaces this process with the program (Linux). It keeps these descriptors, and no others. */
export function becomeProgram(
  command: readonly string[],
  env: NodeJS.ProcessEnv,
  descriptors: number[],
): never {
  const pairs = Object.entries(env).flatMap((pair) =>
    pair[1] === undefined ? [] : pair.join('='),
  );
  const code = getSystemErrorName(-nativeProgram().execProgram(command, pairs, descriptors));
  throw cannotRun(command[0], Object.assign(new Error(`exec ${code}`), { code }));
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
