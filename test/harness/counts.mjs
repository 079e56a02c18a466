// Gets the counts of a mocha process as data.
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const REPORTER = fileURLToPath(new URL('reporter.cjs', import.meta.url));

/**
 * `runMocha` is given the flags to add. Resolves to its result with `counts`, which are mocha's
 * `passes`, `pending` and `failures`, or null if the process ended before its last test did.
 */
export async function withCounts(runMocha) {
  const folder = mkdtempSync(join(tmpdir(), 'forkmark-counts-'));
  try {
    const path = join(folder, 'counts.json');
    const result = await runMocha([`--reporter=${REPORTER}`, `--reporter-option=counts=${path}`]);
    return { ...result, counts: existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : null };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
