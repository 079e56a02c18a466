// The cross-compilers for the prebuilt binaries. They come from conda-forge, into .cache/.
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { root } from '../build/native-files.mjs';
import { run } from '../build/run.mjs';
import { requireProgram } from './cross.mjs';

const FOLDER = '.cache/compilers';
// GCC wherever there is glibc, whose pthread_exit unwinds with libgcc through libgc.so.1's frames.
const PACKAGES = [
  ...['gxx_impl_linux-64=14', 'sysroot_linux-64=2.28'],
  ...['gxx_impl_linux-aarch64=14', 'sysroot_linux-aarch64=2.28'],
  'zig=0.15',
];

export function installCompilers() {
  process.env.ZIG_GLOBAL_CACHE_DIR = process.env.ZIG_LOCAL_CACHE_DIR = join(root, '.cache/zig');
  const ready = join(root, FOLDER, 'ready');
  if (existsSync(ready)) return;
  requireProgram('micromamba', '--version', 'It fetches the compilers, on Linux x64.');
  const where = ['--prefix', join(root, FOLDER), '--channel', 'conda-forge'];
  run('micromamba', ['create', '--yes', '--quiet', ...where, ...PACKAGES]);
  // These would write this folder's path into every binary, as a place to look for libraries.
  const gccFolder = join(root, FOLDER, 'lib/gcc');
  for (const file of readdirSync(gccFolder, { recursive: true }))
    if (basename(file) === 'specs') rmSync(join(gccFolder, file));
  writeFileSync(ready, '');
}

/** What compilers call each of Node's architectures. */
export const CPUS = { x64: 'x86_64', arm64: 'aarch64' };

export const zig = (arch, system) => `${FOLDER}/bin/zig c++ -target ${CPUS[arch]}-${system}`;
export const gnuTool = (arch, name) => `${FOLDER}/bin/${CPUS[arch]}-conda-linux-gnu-${name}`;
export const gcc = (arch) => gnuTool(arch, 'g++');
/** glibc 2.28, for running what `gcc(arch)` built. */
export const sysroot = (arch) => join(root, FOLDER, `${CPUS[arch]}-conda-linux-gnu/sysroot`);
