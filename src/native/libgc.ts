// Where to find what `forkmark run` loads into other programs.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { orElse } from '../base/errors.js';
import { BUILD_ADVICE, findAddon } from './addon.js';

/** Beside a compiled addon. A prebuilt one, `forkmark.glibc.node`, has a folder named by its tag. */
function built(name: string): string {
  const addon = findAddon();
  return join(dirname(addon), /\.(\w+)\.node$/.exec(addon)?.[1] ?? '', name);
}

export const boehmTimer = (): string => built('gc_timer.so');
export const peakMeter = (): string => built('gc_peak.so');

/** The folder of `libgc.so.1`. `FORKMARK_LIBGC` selects another build. */
export const libgcFolder = (): string => resolve(process.env.FORKMARK_LIBGC || built('libgc'));

function whyMissing(what: string): string {
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  if (!header.glibcVersionRuntime) return 'it needs glibc, and this system has another C library';
  return `${what} is not built. With a C++20 compiler and its static libstdc++, ${BUILD_ADVICE}`;
}

/** A program would go on without a library that is damaged or for another system, and get the blame. */
function whyUnloadable(files: readonly string[]): string | null {
  const env = {
    LD_LIBRARY_PATH: [...files.map(dirname), process.env.LD_LIBRARY_PATH].filter(Boolean).join(':'),
    LD_PRELOAD: files.map((file) => basename(file)).join(':'),
  };
  const { signal, stderr } = spawnSync(process.execPath, ['--version'], { env, encoding: 'utf8' });
  const complaint = signal ?? stderr?.split('\n').find((line) => /libgc|gc_\w+\.so/.test(line));
  if (!complaint) return null;
  return `it, or a meter beside it, does not load (${complaint}). Install forkmark again, or ${BUILD_ADVICE}`;
}

/** Why no program can be run here, or null. */
export function whyNoLibgc(): string | null {
  if (process.platform !== 'linux') return `it needs Linux, and this is ${process.platform}`;
  const files = orElse(null, () => [join(libgcFolder(), 'libgc.so.1'), boehmTimer(), peakMeter()]);
  if (files === null) return whyMissing('the addon, beside which it lies,');
  const missing = files.find((file) => !existsSync(file));
  if (missing !== undefined) return whyMissing(missing);
  const unfit = files.find((file) => /[:;]/.test(file));
  if (unfit) return `the dynamic linker cannot take a path with : or ; in it, as ${unfit} has`;
  return whyUnloadable(files);
}
