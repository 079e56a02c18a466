import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** Runs Node in the package's root, to its end. */
export function runNode(args, env = {}) {
  return spawnSync(process.execPath, args, {
    cwd: fileURLToPath(new URL('../..', import.meta.url)),
    env: { ...process.env, ...env },
    encoding: 'utf8',
  });
}
