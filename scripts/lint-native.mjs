// clang-format on all C and C++, and clang-tidy on native/. Files named as arguments limit both.
// The Windows sources are checked against mingw's headers, so that compiler must be installed.
import { execFile, execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { nodePrefix, root, writeLayoutHeader } from './build/native-files.mjs';
import { run } from './build/run.mjs';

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
  `-isystem${join(nodePrefix, 'include/node')}`,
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

const forWindows = (file) => /(_win(_test|_release)?|stand-in)\.cc$/.test(file);
const flagsFor = (file) => (forWindows(file) ? [...common, ...windowsFlags()] : common);

/** Resolves to clang-tidy's complaints, or to null. */
const tidy = (file, flags, ...options) =>
  promisify(execFile)('clang-tidy', ['--quiet', ...options, file, '--', ...flags], {
    cwd: root,
    maxBuffer: 2 ** 26,
  }).then(
    () => null,
    (error) => error.stdout || error.message,
  );

/** Files of one kind can be compiled as one. */
function kindOf(file) {
  if (!/^native\/(?!meters)|_test\.cc$/.test(file)) return file;
  if (forWindows(file)) return 'windows';
  return /_(portable|test)\.cc$/.test(file) ? 'portable' : dirname(file);
}

// Inside the checkout, where .clang-tidy applies.
const scratch = mkdtempSync(join(root, 'build/tidy-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
const ONLY_PARSE = '--checks=-*,misc-unused-alias-decls';
let batchCount = 0;

/** Returns the smaller batches that must be checked in its place: none if it is clean. */
async function tidyAsOne(batch) {
  const texts = batch.map((file) => readFileSync(resolve(root, file), 'utf8'));
  const ownerOfLine = texts.flatMap((text, i) => text.match(/\n/g).map(() => i));
  const path = join(scratch, `${batchCount++}.cc`);
  const check = (...options) => {
    writeFileSync(path, texts.join(''));
    return tidy(path, [...flagsFor(batch[0]), '-ferror-limit=0'], ...options);
  };
  const errorsIn = (complaints) =>
    [...(complaints ?? '').matchAll(/tidy-\w+\/\d+\.cc:(\d+):\d+: error: (.*)/g)].map(
      ([, line, message]) => ({ owner: ownerOfLine[line - 1], message }),
    );

  // Private names may clash.
  for (const { owner, message } of errorsIn(await check(ONLY_PARSE))) {
    const name = /^redefinition of '(\w+)'/.exec(message)?.[1];
    if (name) texts[owner] = texts[owner].replace(new RegExp(`\\b${name}\\b`, 'g'), `$&_${owner}`);
  }
  const complaints = await check();
  if (complaints === null) return [];
  const blamed = [...new Set(errorsIn(complaints).map(({ owner }) => batch[owner]))];
  const some = blamed.length % batch.length > 0 ? blamed : batch.slice(batch.length / 2);
  return [batch.filter((file) => !some.includes(file)), some];
}

// Most of the time for a file goes into the standard headers, so files are checked in batches.
// Only a file that fails alone counts.
const sources = files.filter((file) => file.endsWith('.cc') && !file.startsWith('bench'));
const queue = [...new Set(sources.map(kindOf))].map((kind) =>
  sources.filter((file) => kindOf(file) === kind),
);

async function tidyQueue() {
  for (let batch = queue.shift(); batch; batch = queue.shift()) {
    if (batch.length > 1) {
      queue.unshift(...(await tidyAsOne(batch)));
      continue;
    }
    const complaints = await tidy(batch[0], flagsFor(batch[0]));
    if (complaints === null) continue;
    console.error(complaints);
    process.exitCode = 1;
  }
}

await Promise.all(Array.from({ length: availableParallelism() }, tidyQueue));
