// How a collector reaches a program: through the dynamic linker's variables.
import { basename, dirname, join, resolve } from 'node:path';
import { UnsupportedError } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import { boehmTimer, libgcFolder, peakMeter, whyNoLibgc } from '../../native/libgc.js';
import { BOEHM } from '../results/roles.js';

export const PROGRAM_COLLECTORS = [BOEHM, 'stw', 'fork'] as const;
export type ProgramCollector = (typeof PROGRAM_COLLECTORS)[number];

export const readCollector = (given: unknown): ProgramCollector =>
  matchName('collector for a program', given, PROGRAM_COLLECTORS);

export function checkSupport(): void {
  const reason = whyNoLibgc();
  if (reason !== null) throw new UnsupportedError(`Cannot run a program on libgc.so.1: ${reason}.`);
}

export function environmentFor(
  collector: ProgramCollector,
  logPath: string | undefined,
  measured: boolean,
  variables: NodeJS.ProcessEnv = {},
): NodeJS.ProcessEnv {
  const { LD_LIBRARY_PATH, LD_PRELOAD, ...others } = { ...process.env, ...variables };
  // A program's RPATH wins over LD_LIBRARY_PATH, but not over a library that is loaded already.
  const library = join(libgcFolder(), 'libgc.so.1');
  const preloads = [
    collector === BOEHM ? boehmTimer() : library,
    ...(measured ? [peakMeter()] : []),
  ];
  // A space ends a path in LD_PRELOAD, so such a file is found by its name.
  const spaced = preloads.filter((path) => path.includes(' '));
  const ours = libgcFolder();
  const folders = [
    ...(collector === BOEHM ? [] : [ours]),
    ...spaced.map((path) => dirname(path)),
    ...(LD_LIBRARY_PATH ? LD_LIBRARY_PATH.split(':') : []).filter(
      (folder) => resolve(folder) !== ours,
    ),
  ];
  const libraries = [
    ...(LD_PRELOAD?.split(/[: ]/) ?? []).filter((path) => path && resolve(path) !== library),
    ...preloads.map((path) => (spaced.includes(path) ? basename(path) : path)),
  ];
  return {
    ...others,
    LD_LIBRARY_PATH: [...new Set(folders)].join(':') || undefined,
    LD_PRELOAD: libraries.join(':') || undefined,
    FORKMARK_COLLECTOR: collector === BOEHM ? undefined : collector,
    FORKMARK_LOG: logPath,
  };
}
