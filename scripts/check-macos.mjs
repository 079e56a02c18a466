// Compiles and links native/ for macOS on arm64, with zig as the compiler. Nothing is run.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { addonFlags, buildLibraries, nodeApiHeaders, requireProgram } from './cross.mjs';
import { root, sourcesTagged } from './native-files.mjs';

const FOLDER = '.cache/macos';

requireProgram('zig', 'version', 'Install it from conda-forge or ziglang.org.');
process.env.ZIG_GLOBAL_CACHE_DIR = process.env.ZIG_LOCAL_CACHE_DIR = join(root, '.cache/zig');

/** Stands for Node at link time, so that any other missing symbol is an error. */
function writeNodeStub() {
  const exported = readFileSync(join(root, nodeApiHeaders(), 'def/node_api.def'), 'utf8');
  const symbols = exported.match(/^(napi|node_api)_\w+/gm).map((name) => `_${name}`);
  const path = '.cache/node.tbd';
  const lines = [
    '--- !tapi-tbd',
    'tbd-version: 4',
    'targets: [ arm64-macos ]',
    "install-name: 'node'",
    'exports:',
    '  - targets: [ arm64-macos ]',
    `    symbols: [ ${symbols.join(', ')} ]`,
    '...',
  ];
  writeFileSync(join(root, path), `${lines.join('\n')}\n`);
  return path;
}

buildLibraries({
  folder: FOLDER,
  compiler: 'zig c++ -target aarch64-macos.11.0',
  flags: addonFlags(),
  libraries: [
    {
      name: 'forkmark.dylib',
      sources: sourcesTagged('any', 'posix', 'portable', 'release'),
      linkFlags: [writeNodeStub()],
    },
  ],
});
console.log(`Built ${FOLDER}/forkmark.dylib for macOS on arm64. It has not been run.`);
