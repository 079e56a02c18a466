// Cross-compiles the binaries of the package. Arguments name targets; without any, it builds all.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { libgcSourcesTagged, nodePrefix, root } from '../build/native-files.mjs';
import { buildForWindows } from './build-windows.mjs';
import { gcc, installCompilers, zig } from './compilers.mjs';
import { addonFlags, buildLibraries, gypList, joinedSources, nodeApiHeaders } from './cross.mjs';

const POSIX_FLAGS = ['-O3', '-fPIC', '-fvisibility=hidden', '-ffunction-sections'];

/** Each builder returns pairs of a path in prebuilds/ and the file that goes there. */
function posixAddon(target, path, { compiler, flavour, linkFlags, checkFlags }) {
  const folder = `.cache/prebuilds/${target}`;
  const sources = joinedSources(folder, 'any', 'posix', flavour, 'release');
  const libraries = [{ name: 'forkmark.so', sources, linkFlags: ['-s', ...linkFlags] }];
  if (checkFlags) libraries.push({ name: 'check.so', sources, linkFlags: checkFlags });
  // Only libuv's header comes from this Node. Its layout is the same in all of version 1.
  const flags = [...addonFlags(), ...POSIX_FLAGS, `-idirafter '${nodePrefix}/include/node'`];
  buildLibraries({ folder, compiler, flags, libraries });
  return [[path, `${folder}/forkmark.so`]];
}

function linuxAddon(arch, libc, compiler, linkFlags = []) {
  return posixAddon(`linux-${arch}-${libc}`, `linux-${arch}/forkmark.${libc}.node`, {
    compiler,
    flavour: 'linux',
    linkFlags: [
      '-Wl,-z,now,--gc-sections,--version-script,native/binding/exports.map',
      ...linkFlags,
    ],
  });
}

/** Where libgc.so.1 and its objects are built. */
export const libgcFolder = (arch) => `.cache/prebuilds/linux-${arch}-libgc`;
export const libgcSources = () => libgcSourcesTagged('any', 'posix', 'linux', 'release');

function glibc(arch) {
  const compiler = gcc(arch);
  const folder = libgcFolder(arch);
  // Before glibc 2.34 these are libraries of their own.
  const system = ['-pthread', '-ldl'];
  const linkFlags = [
    ...['-s', '-Wl,-z,now,--version-script,native/libgc/exports.map'],
    ...[...gypList('gc_ldflags'), ...system],
  ];
  const flags = [...addonFlags(), ...POSIX_FLAGS, ...gypList('gc_cflags')];
  const libraries = [
    {
      name: 'libgc.so.1',
      sources: libgcSources(),
      linkFlags: [...linkFlags, '-Wl,-soname,libgc.so.1'],
    },
    {
      name: 'gc_timer.so',
      sources: ['native/meters/timer.cc'],
      flags: ['-fno-exceptions'],
      linkFlags,
    },
    { name: 'gc_peak.so', sources: ['native/meters/peak.cc'], linkFlags },
  ];
  buildLibraries({ folder, compiler, flags, libraries });
  return [
    ...linuxAddon(arch, 'glibc', compiler, ['-static-libstdc++', ...system]),
    ...libraries.map(({ name }) => [
      `linux-${arch}/glibc/${name === 'libgc.so.1' ? 'libgc/' : ''}${name}`,
      `${folder}/${name}`,
    ]),
    [`linux-${arch}/glibc/libgc/forkmark-run`, 'native/run/forkmark-run'],
  ];
}

const musl = (arch) => linuxAddon(arch, 'musl', zig(arch, 'linux-musl'));

/** Stands for Node in a second link, where any other missing symbol is an error. */
function writeNodeStub() {
  const exported = readFileSync(join(root, nodeApiHeaders(), 'def/node_api.def'), 'utf8');
  const symbols = exported.match(/^(napi|node_api)_\w+/gm).map((name) => `_${name}`);
  const path = '.cache/node.tbd';
  const targets = 'targets: [ arm64-macos, x86_64-macos ]';
  const head = ['--- !tapi-tbd', 'tbd-version: 4', targets, "install-name: 'node'", 'exports:'];
  const lines = [...head, `  - ${targets}`, `    symbols: [ ${symbols.join(', ')} ]`, '...'];
  writeFileSync(join(root, path), `${lines.join('\n')}\n`);
  return path;
}

function macos(arch) {
  return posixAddon(`darwin-${arch}`, `darwin-${arch}/forkmark.node`, {
    compiler: zig(arch, 'macos.11.0'),
    flavour: 'portable',
    linkFlags: ['-Wl,-undefined,dynamic_lookup,-dead_strip'],
    checkFlags: [writeNodeStub()],
  });
}

const TARGETS = {
  'linux-x64-glibc': () => glibc('x64'),
  'linux-arm64-glibc': () => glibc('arm64'),
  'linux-x64-musl': () => musl('x64'),
  'linux-arm64-musl': () => musl('arm64'),
  'darwin-x64': () => macos('x64'),
  'darwin-arm64': () => macos('arm64'),
  'win32-x64': () => [
    ['win32-x64/forkmark.node', buildForWindows().releaseAddon],
    // Its thread library is linked in.
    ['win32-x64/mingw-w64-licence.txt', '/usr/share/doc/mingw-w64-common/copyright'],
  ],
};

export function prebuild(names = Object.keys(TARGETS)) {
  const unknown = names.find((name) => !Object.hasOwn(TARGETS, name));
  if (unknown)
    throw new Error(`There is no target '${unknown}'. Choose from: ${Object.keys(TARGETS)}`);
  installCompilers();
  return names.flatMap((name) => {
    console.error(`Building for ${name}`);
    return TARGETS[name]();
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  prebuild(process.argv.length > 2 ? process.argv.slice(2) : undefined);
