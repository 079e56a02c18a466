// A process that is killed cannot tidy up, so a sleeping shell does it. The shell waits for a line,
// and its input ends without one if this process dies, even by SIGKILL.
import { type ChildProcess, spawn } from 'node:child_process';

/** Sends the shell its line, and resolves to how it ended. Both are null if it never ran. */
export type Dismiss = () => Promise<[status: number | null, signal: NodeJS.Signals | null]>;

/** A shell that is `detached` gets no signal to this process's group. */
export function postShell(command: string, args: string[], { detached = false } = {}): Dismiss {
  if (process.platform === 'win32') return async () => [null, null];
  const shell = spawn('/bin/sh', ['-c', `ulimit -c 0; ${command}`, 'forkmark-guard', ...args], {
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: process.env.PATH },
    detached,
  });
  const ended: ReturnType<Dismiss> = new Promise((resolve) => {
    // Where there is no shell, the work goes unguarded.
    shell.on('exit', (...ending) => resolve(ending)).on('error', () => resolve([null, null]));
  });
  return () => {
    // A dead shell takes no line. Unlike `end`, `destroy` frees the pipe without the event loop.
    shell.stdin?.on('error', () => {}).write('\n');
    shell.stdin?.destroy();
    return ended;
  };
}

/** `script` gets `argument` as `$1`. */
export function postGuard(script: string, argument: string, { detached = false } = {}): Dismiss {
  return postShell(`read -r line || { ${script}; }`, [argument], { detached });
}

/**
 * Ends `child` if this process dies first. A child that hangs cannot notice that for itself, and a
 * thread to do so would count in its memory. A negative `target` ends that process group.
 * On Windows, Node already puts its children in a job that ends with it.
 */
export function guardAgainstOrphan(
  child: ChildProcess,
  { target = child.pid, detached = false } = {},
): void {
  if (target === undefined) return;
  child.once('exit', postGuard('kill -9 "$1"', `${target}`, { detached }));
}
