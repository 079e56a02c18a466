// A process that is killed cannot tidy up, so a sleeping shell does it. The shell waits for a line,
// and its input ends without one if this process dies, even by SIGKILL.
import { spawn } from 'node:child_process';

/** Resolves to the signal that had killed the guard, if any. */
export type Dismiss = () => Promise<NodeJS.Signals | null>;

/** `script` gets `argument` as `$1`. A guard that is `detached` outlives a signal to the group. */
export function postGuard(script: string, argument: string, { detached = false } = {}): Dismiss {
  if (process.platform === 'win32') return async () => null;
  const command = `ulimit -c 0; read -r line || { ${script}; }`;
  const shell = spawn('/bin/sh', ['-c', command, 'forkmark-guard', argument], {
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: process.env.PATH },
    detached,
  });
  const ended = new Promise<NodeJS.Signals | null>((resolve) => {
    // Where there is no shell, the work goes unguarded.
    shell.on('exit', (_status, signal) => resolve(signal)).on('error', () => resolve(null));
  });
  return () => {
    // A dead guard takes no line. Unlike `end`, `destroy` frees the pipe without the event loop.
    shell.stdin?.on('error', () => {}).write('\n');
    shell.stdin?.destroy();
    return ended;
  };
}
