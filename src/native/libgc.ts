// Where the build leaves what `forkmark run` loads into other programs.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { BUILD_ADVICE } from './addon.js';

const BUILD = join(__dirname, '..', '..', 'build', 'Release');

export const BOEHM_TIMER = join(BUILD, 'gc_timer.so');
export const PEAK_METER = join(BUILD, 'gc_peak.so');

/** The folder of `libgc.so.1`. `FORKMARK_LIBGC` selects another build. */
export const libgcFolder = (): string =>
  resolve(process.env.FORKMARK_LIBGC || join(BUILD, 'libgc'));

/** Why no program can be run here, or null. */
export function whyNoLibgc(): string | null {
  if (process.platform !== 'linux') return `it needs Linux, and this is ${process.platform}`;
  const files = [join(libgcFolder(), 'libgc.so.1'), BOEHM_TIMER, PEAK_METER];
  const missing = files.find((file) => !existsSync(file));
  if (missing !== undefined) {
    return `${missing} is not built. With a C++20 compiler and its static libstdc++, ${BUILD_ADVICE}`;
  }
  const unfit = files.find((file) => /[:;]/.test(file));
  return unfit ? `the dynamic linker cannot take a path with : or ; in it, as ${unfit} has` : null;
}
