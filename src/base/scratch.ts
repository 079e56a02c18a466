import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { fileError } from './errors.js';

/** Its input ends when this process does. A child that is still dying may add a file meanwhile. */
const REMOVE_AT_END_OF_INPUT = 'read -r line; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }';

function makeFolder(): string {
  try {
    return mkdtempSync(resolve(tmpdir(), 'forkmark-'));
  } catch (cause) {
    throw fileError(`use the temporary folder ${tmpdir()}`, cause);
  }
}

/** A descriptor to write and read. Its file has no name, so nothing can leave it behind. */
export function openScratchFile(): number {
  const path = resolve(tmpdir(), `forkmark-${crypto.randomUUID()}`);
  try {
    return openSync(path, 'wx+', 0o600);
  } catch (cause) {
    throw fileError(`use the temporary folder ${tmpdir()}`, cause);
  } finally {
    if (existsSync(path)) rmSync(path);
  }
}

/** Lends a temporary folder. A shell in its own session removes it if this process is killed. */
export async function withScratchFolder<Result>(
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = makeFolder();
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
