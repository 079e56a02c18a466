// Packs libgc for hosts without Node, from what prebuild has compiled.
import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../build/native-files.mjs';
import { run } from '../build/run.mjs';
import { gcc, gnuTool } from './compilers.mjs';
import { objectIn } from './cross.mjs';
import { libgcFolder, libgcSources } from './prebuild.mjs';

/** It has the name and the version of Boehm's own file, so that a build finds it in its place. */
const pkgConfig = (version) => `prefix=\${pcfiledir}/../..
libdir=\${prefix}/lib

Name: forkmark-libgc
Description: forkmark ${version}, with the interface of the Boehm collector
Version: 8.2.2
Libs: -L\${libdir} -lgc
Libs.private: -lpthread -ldl -lm
`;

/**
 * The library is joined with what it uses of libstdc++ into one object, which exports only the
 * GC_ names. So its `operator new` stays its own, and a C linker needs no C++ library.
 */
function buildStaticLibrary(arch, path) {
  const folder = libgcFolder(arch);
  const joined = `${folder}/libgc.o`;
  const objects = libgcSources().map((source) => objectIn(folder, source));
  const flags = ['-r', '-nostdlib', '-Wl,--force-group-allocation'];
  run(gcc(arch), [...flags, '-o', joined, ...objects, '-l:libstdc++.a']);
  // A symbol of the binding 'unique' can be made local only once it is weak.
  for (const change of ['--weaken-symbol=_Z*', '--keep-global-symbol=GC_*'])
    run(gnuTool(arch, 'objcopy'), ['--strip-debug', '--wildcard', change, joined]);
  run(gnuTool(arch, 'ar'), ['rcsD', path, joined]);
}

/** Returns the archive's path. */
export function packArchive(arch, version, destination) {
  const name = `forkmark-libgc-${version}-linux-${arch}`;
  const stages = join(root, '.cache/archives');
  const staged = (path) => join(stages, name, path);
  rmSync(staged(''), { recursive: true, force: true });
  for (const folder of ['bin', 'lib/pkgconfig']) mkdirSync(staged(folder), { recursive: true });
  cpSync(join(root, libgcFolder(arch), 'libgc.so.1'), staged('lib/libgc.so.1'));
  symlinkSync('libgc.so.1', staged('lib/libgc.so'));
  buildStaticLibrary(arch, staged('lib/libgc.a'));
  writeFileSync(staged('lib/pkgconfig/bdw-gc.pc'), pkgConfig(version));
  cpSync(join(root, 'native/run/forkmark-run'), staged('lib/forkmark-run'));
  symlinkSync('../lib/forkmark-run', staged('bin/forkmark-run'));
  cpSync(join(root, 'LICENSE'), staged('LICENSE'));
  cpSync(join(root, 'docs/deploy.md'), staged('README.md'));
  const archive = join(destination, `${name}.tar.gz`);
  run('tar', ['--create', '--gzip', '--owner=0', '--group=0', '--file', archive, name], {
    cwd: stages,
  });
  return archive;
}
