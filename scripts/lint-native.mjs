// clang-format on all C and C++, and clang-tidy on native/. Files named as arguments limit both.
// The Windows sources are checked against mingw's headers, so that compiler must be installed.
import { execFile, execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { root, writeLayoutHeader } from './native-files.mjs';
import { run } from './run.mjs';

const named = process.argv.slice(2);
const files =
  named.length > 0
    ? named
    : ['native', 'test', 'bench'].flatMap((folder) =>
        readdirSync(join(root, folder), { recursive: true })
          .filter((file) => /\.(cc|c|h)$/.test(file))
          .map((file) => join(folder, file)),
      );
run('clang-format', ['--dry-run', '--Werror', ...files]);

const common = [
  '-std=gnu++20',
  '-Inative',
  `-I${writeLayoutHeader()}`,
  `-isystem${dirname(createRequire(import.meta.url).resolve('node-addon-api'))}`,
  `-isystem${join(dirname(process.execPath), '../include/node')}`,
  '-DNAPI_VERSION=8',
  '-DNAPI_CPP_EXCEPTIONS',
];

function windowsFlags() {
  const mingw = execFileSync('x86_64-w64-mingw32-g++-posix', ['-print-file-name=include/c++']);
  const library = mingw.toString().trim();
  return [
    '--target=x86_64-w64-mingw32',
    `-isystem${library}`,
    `-isystem${library}/x86_64-w64-mingw32`,
    `-isystem${library}/../../../../../../x86_64-w64-mingw32/include`,
    '-DNOMINMAX',
    '-DWIN32_LEAN_AND_MEAN',
  ];
}

const queue = files.filter((file) => file.endsWith('.cc') && !file.startsWith('bench'));

async function tidyQueue() {
  for (let file = queue.shift(); file; file = queue.shift()) {
    const flags = /(_win(_test|_release)?|stand-in)\.cc$/.test(file)
      ? [...common, ...windowsFlags()]
      : common;
    try {
      await promisify(execFile)('clang-tidy', ['--quiet', file, '--', ...flags], { cwd: root });
    } catch (error) {
      console.error(error.stdout || error.message);
      process.exitCode = 1;
    }
  }
}

await Promise.all(Array.from({ length: availableParallelism() }, tidyQueue));
