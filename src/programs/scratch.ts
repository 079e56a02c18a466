import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';

/** Nothing is written to its input, which ends when this process does. */
const REMOVE_AT_END_OF_INPUT = 'read -r line; rm -rf -- "$1"';

/** Lends a temporary folder. A shell in its own session removes it if this process is killed. */
export async function withScratchFolder<Result>(
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = mkdtempSync(resolve(tmpdir(), 'forkmark-'));
  const guard = spawn('/bin/sh', ['-c', REMOVE_AT_END_OF_INPUT, 'forkmark-guard', folder], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Where there is no shell, the folder goes unguarded.
  guard.on('error', () => {});
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    guard.kill('SIGKILL');
  }
}
