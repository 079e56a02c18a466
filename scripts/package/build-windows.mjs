// Cross-compiles the addon, its test build and the Pss stand-in with mingw-w64.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../build/native-files.mjs';
import { run } from '../build/run.mjs';
import {
  addonFlags,
  buildLibraries,
  joinedSources,
  nodeApiHeaders,
  requireProgram,
} from './cross.mjs';

const FOLDER = '.cache/windows';
// The other flavour, -win32, has no std::thread.
const COMPILER = 'x86_64-w64-mingw32-g++-posix';

/** Returns the paths of what it built, from the package root. */
export function buildForWindows() {
  requireProgram(COMPILER, '--version', 'On Debian: apt-get install g++-mingw-w64-x86-64');
  mkdirSync(join(root, FOLDER), { recursive: true });
  const nodeImports = `${FOLDER}/libnode.a`;
  const definitions = `${nodeApiHeaders()}/def/node_api.def`;
  run('x86_64-w64-mingw32-dlltool', ['-d', definitions, '-l', nodeImports, '-t', `${FOLDER}/node`]);
  const addon = (name, tag) => ({
    name,
    sources: joinedSources(FOLDER, 'any', 'win', tag),
    linkFlags: ['-s', '-static', nodeImports, '-lsynchronization'],
  });
  const standIn = 'test/platforms/pss-stand-in';
  buildLibraries({
    folder: FOLDER,
    compiler: COMPILER,
    flags: [...addonFlags(), '-DNOMINMAX', '-DWIN32_LEAN_AND_MEAN', '-D_WIN32_WINNT=0x0A00'],
    libraries: [
      addon('forkmark.node', 'release'),
      addon('forkmark_test.node', 'test'),
      { name: 'pss.dll', sources: [`${standIn}.cc`], linkFlags: ['-static', `${standIn}.def`] },
    ],
  });
  return {
    releaseAddon: `${FOLDER}/forkmark.node`,
    testAddon: `${FOLDER}/forkmark_test.node`,
    standIn: `${FOLDER}/pss.dll`,
  };
}
