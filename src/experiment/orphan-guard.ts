import { type ChildProcess, spawn } from 'node:child_process';

/** Nothing is written to its input, which ends when this process does. */
const KILL_AT_END_OF_INPUT = 'read -r line; kill -9 "$1"';

/**
 * Ends `child` if this process dies first, even by SIGKILL. A child that hangs cannot notice that
 * for itself, and a thread to do so would count in its memory. So a sleeping shell watches.
 * A negative `target` ends that process group.
 */
export function guardAgainstOrphan(child: ChildProcess, target = child.pid): void {
  // On Windows, Node already puts its children in a job that ends with it.
  if (process.platform === 'win32' || target === undefined) return;
  const guard = spawn('/bin/sh', ['-c', KILL_AT_END_OF_INPUT, 'forkmark-guard', `${target}`], {
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Where there is no shell, the child runs unguarded.
  guard.on('error', () => {});
  child.once('exit', () => guard.kill('SIGKILL'));
}
