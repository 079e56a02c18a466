// Which runs share a profile. Those of another program are moved to a file of their own.
import {
  appendFileSync,
  existsSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
} from 'node:fs';
import { join, parse } from 'node:path';
import { describe } from '../../base/describe.js';
import { fileError, InvalidArgumentError, orElse } from '../../base/errors.js';
import { MiB } from '../../base/sizes.js';
import { checkWritable } from '../../formats/output-file.js';
import { readTextStart } from '../../formats/text.js';

/** A larger profile is moved aside unread. The viewer holds a whole file in one string. */
const MOST_POOLED_BYTES = 64 * MiB;

function contentsOf(path: string): 'nothing' | 'runs' | 'other' {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return 'nothing';
  const start = orElse('', () => readTextStart(path));
  return /^\s*(startup\t|\{"type":)/.test(start) ? 'runs' : 'other';
}

/** Whether the file is plain text, and holds only whole runs of this program. */
function holdsOnly(path: string, program: string): boolean {
  if (statSync(path).size > MOST_POOLED_BYTES) return false;
  const lines = readFileSync(path, 'utf8').trim().split(/\s*\n/);
  const starts = lines.filter((line) => /^(startup\t|\{)/.test(line));
  return (
    starts.length > 0 &&
    starts.every((line) => line.endsWith(`\tprogram=${program}`)) &&
    lines[lines.length - 1].startsWith('runtime\t')
  );
}

/** The first of `profile.1.coz`, `profile.2.coz` and so on that does not exist. */
function unusedName(path: string): string {
  const { dir, name, ext } = parse(path);
  for (let number = 1; ; number++) {
    const candidate = join(dir, `${name}.${number}${ext}`);
    if (!existsSync(candidate)) return candidate;
  }
}

/** Throws if no run could be saved there, or if the file is something else. */
export function checkProfilePath(path: string): void {
  checkWritable(path);
  const contents = contentsOf(path);
  if (contents === 'runs') checkWritable(unusedName(realpathSync(path)));
  if (contents !== 'other') return;
  throw new InvalidArgumentError(
    `${describe(path)} exists and is not a Coz profile, so nothing can be added to it.`,
  );
}

export interface SavedRun {
  readonly text: string;
  readonly program: string;
  readonly isEmpty: boolean;
}

/** Returns a sentence that tells the user what became of the file. */
export function saveRun(path: string, { text, program, isEmpty }: SavedRun): string {
  try {
    if (contentsOf(path) !== 'runs') {
      appendFileSync(path, text);
      return `Wrote ${path}.`;
    }
    if (isEmpty) return `Left ${path} as it was, since this run has no experiments.`;
    if (holdsOnly(path, program)) {
      // An editor may have dropped the last line end, and the viewer skips an empty line.
      appendFileSync(path, `\n${text}`);
      return `Added to ${path}, where Coz's viewer pools this run with the same program's earlier ones.`;
    }
    // A link stays, and leads to the new file.
    const file = realpathSync(path);
    const aside = unusedName(file);
    renameSync(file, aside);
    appendFileSync(file, text);
    return (
      `Wrote ${path} anew. Its earlier runs are now in ${aside}, since they may be of other code, ` +
      'input, settings or hardware.'
    );
  } catch (cause) {
    throw fileError(`add to ${describe(path)}`, cause);
  }
}
