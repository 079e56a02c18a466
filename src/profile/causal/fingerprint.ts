// Coz's viewer pools every run in a file, so runs share one only if their fingerprints are equal.
// Where it is in doubt they differ: a run that is kept apart loses only precision.
import { createHash, randomUUID } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { orElse } from '../../base/errors.js';
import { MiB } from '../../base/sizes.js';
import { describeMachine } from '../../bench/results/machine.js';
import type { ThreadCode } from './protocol.js';

/** A larger file is known by its size and time. */
const MOST_HASHED_BYTES = 16 * MiB;
/** These differ between two shells, or two commands in one, and say nothing to a program. */
const SESSION_VARIABLE =
  /^(_|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|GPG_TTY|(SSH|TMUX|TERM|ITERM|VSCODE|WT|XDG_SESSION)(_.*)?)$/;

const hashOf = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');
const statOfFile = (path: string) => {
  const stats = orElse(undefined, () => statSync(path));
  return stats?.isFile() ? stats : undefined;
};

function contentOf(path: string): string | undefined {
  const stats = statOfFile(path);
  if (stats === undefined) return undefined;
  const stamp = `${stats.size} ${stats.mtimeMs}`;
  return stats.size > MOST_HASHED_BYTES ? stamp : orElse(stamp, () => hashOf(readFileSync(path)));
}

/**
 * Call before the program runs, with the words that name it. The function returned gives the
 * fingerprint, once it is known what code ran.
 */
export function beginFingerprint(words: readonly string[]) {
  const startMs = Date.now();
  const { cpu, cores, arch, os } = describeMachine();
  const environment = Object.entries(process.env).filter(([name]) => !SESSION_VARIABLE.test(name));
  const namedFiles = words.map((word) => contentOf(word.replace(/^-[^=]*=/, '')));
  const setting = [words, namedFiles, process.cwd(), environment.sort(), cpu, cores, arch, os];

  return (code: readonly ThreadCode[]): string => {
    const paths = [...new Set(code.flatMap(({ sources }) => sources ?? []))].sort();
    // A file that was saved meanwhile may no longer hold what ran.
    const isKnown =
      code.length > 0 &&
      code.every(({ sources }) => sources !== null) &&
      paths.every((path) => (statOfFile(path)?.mtimeMs ?? 0) <= startMs + 1);
    const nodes = [...new Set(code.map(({ node }) => node))].sort();
    const sources = isKnown ? paths.map((path) => [path, contentOf(path)]) : randomUUID();
    return hashOf(JSON.stringify([setting, nodes, sources])).slice(0, 32);
  };
}
