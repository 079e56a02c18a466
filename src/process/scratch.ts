import { existsSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { fileError } from '../base/errors.js';
import { postGuard } from './guard.js';

/** A child that is still dying may add a file meanwhile. */
const REMOVE = 'rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }';

/**
 * Call it before making `path`. The function returned removes whatever is there; if this process is
 * killed first, a guard does.
 */
export function markTemporary(path: string): () => void {
  const dismiss = postGuard(REMOVE, path, { detached: true });
  return () => {
    try {
      if (existsSync(path)) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
    } finally {
      dismiss();
    }
  };
}

/** With `mark`, the caller chooses who removes what was made. */
export function makeScratch<Made>(make: (path: string) => Made, mark = markTemporary) {
  const path = resolve(tmpdir(), `forkmark-${crypto.randomUUID()}`);
  const remove = mark(path);
  try {
    return { path, remove, made: make(path) };
  } catch (cause) {
    remove();
    throw fileError(`use the temporary folder ${tmpdir()}`, cause);
  }
}

/** A descriptor to write and read. Its file has no name, so nothing can leave it behind. */
export function openScratchFile(): number {
  const { made, remove } = makeScratch((path) => openSync(path, 'wx+', 0o600));
  remove();
  return made;
}

export async function withScratchFolder<Result>(
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  const { path, remove } = makeScratch((folder) => mkdirSync(folder, 0o700));
  try {
    return await use(path);
  } finally {
    remove();
  }
}
