import { spawnSync } from 'node:child_process';
import { root } from './native-files.mjs';

/** Runs a program in the package root, and ends this script with its status if it fails. */
export function run(program, args, options = {}) {
  const result = spawnSync(program, args, { cwd: root, stdio: 'inherit', ...options });
  if (result.error) console.error(`Could not run ${program}: ${result.error.message}`);
  if (result.status !== 0) process.exit(result.status ?? 1);
  return result;
}
