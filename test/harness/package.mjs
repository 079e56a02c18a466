// Installs forkmark into empty projects as users do, and runs each prebuilt binary that can run here.
// The install from git takes the last commit.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from '../../scripts/build/native-files.mjs';
import { gcc } from '../../scripts/package/compilers.mjs';
import { cachedPackage } from '../../scripts/package/cross.mjs';
import { checkArchive } from './archive.mjs';
import { arm64Node, gccLibraries, muslBun, qemu } from './other-hosts.mjs';
import { runNode, startWine, windowsPath } from './wine.mjs';

const MOST_PACKAGES = 12;
const CLI = 'node_modules/.bin/forkmark';
const USE = `
const heap = new Heap({ limit: '8MiB' });
const Pair = heap.shape('Pair', { left: 'ref', weight: 'f64' });
const pair = heap.root(Pair.alloc()).ref;
Pair.fields.left.set(pair, NULL);
Pair.alloc();
console.log(heap.collectSync().freedObjects, typeof snapshot.capture, typeof assertNoLeaks, typeof progress);
`;
const IMPORTS = `
import { Heap, NULL, snapshot } from 'forkmark';
import { progress } from 'forkmark/causal';
import { assertNoLeaks } from 'forkmark/testing';
`;
const FILES = {
  'package.json': '{ "private": true }',
  'use.mjs': IMPORTS + USE,
  'use.cjs': IMPORTS.replace(/import (.*) from (.*);/g, 'const $1 = require($2);') + USE,
  'use.mts': `${IMPORTS}${USE}
// @ts-expect-error A number is not a ref.
Pair.fields.left.set(pair, 1.5);
// @ts-expect-error The shape has no such field.
Pair.fields.right;
`,
};
const TYPE_CHECK = '--noEmit --strict --module nodenext --target es2022 --types node'.split(' ');

const scratch = mkdtempSync(join(tmpdir(), 'forkmark-package-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** Stands first on the PATH, so that any try at compiling fails. */
const noCompiler = join(scratch, 'no-compiler');
mkdirSync(noCompiler);
for (const name of ['cc', 'c++', 'gcc', 'g++', 'make', 'python3'])
  writeFileSync(join(noCompiler, name), '#!/bin/sh\nexit 127\n', { mode: 0o755 });

/** Returns a function that runs a program in a new project, and gives its output. */
function newProject(name, { hasCompiler = false } = {}) {
  const cwd = join(scratch, name);
  cpSync(join(root, 'test/package'), cwd, { recursive: true });
  for (const [file, text] of Object.entries(FILES)) writeFileSync(join(cwd, file), text);
  const PATH = hasCompiler ? process.env.PATH : `${noCompiler}:${process.env.PATH}`;
  const options = { cwd, env: { ...process.env, PATH }, encoding: 'utf8', stdio: 'pipe' };
  return (program, ...args) => execFileSync(program, args, options).trim();
}

function mainJob(run, addon, node = 'node', ...flags) {
  const said = run(node, 'main-job.mjs', ...flags);
  assert.ok(said.includes(`/${addon} works`), said);
  console.log(said.slice(said.indexOf(addon)));
}

function everyUse(run, addon) {
  mainJob(run, addon);
  for (const file of ['use.mjs', 'use.cjs'])
    assert.equal(
      run('node', '--import', 'forkmark/heapdump', file),
      '1 function function function',
    );
  const types = ['--typeRoots', join(root, 'node_modules/@types')];
  run(join(root, 'node_modules/.bin/tsc'), ...TYPE_CHECK, ...types, 'use.mts');
  const { folder } = JSON.parse(run(CLI, 'doctor', '--json')).libgc;
  for (const launcher of [[CLI, 'run', '--'], [join(folder, 'forkmark-run')]])
    assert.equal(run(...launcher, compileClient('x64')), '2500050000');
  assert.match(run(CLI, 'bench', '--trials', '1', '--', compileClient('x64')), /Verdict/);
}

const prebuilds = join(scratch, 'npm/node_modules/forkmark/prebuilds');
const libgcFolder = (arch) => join(prebuilds, `linux-${arch}/glibc/libgc`);

function compileClient(arch) {
  const client = join(scratch, `client-${arch}`);
  const inputs = ['-xc', 'test/package/client.c', '-xnone', join(libgcFolder(arch), 'libgc.so.1')];
  execFileSync(gcc(arch), [...inputs, '-pthread', '-Wl,--as-needed', '-o', client], { cwd: root });
  return client;
}

/** Runs the client with a clone for each cycle, and with both meters loaded. */
function stressLibgc(run, arch) {
  const log = join(scratch, `${arch}.jsonl`);
  const meters = ['gc_timer.so', 'gc_peak.so'].map((name) => join(libgcFolder(arch), '..', name));
  const variables = [
    `LD_LIBRARY_PATH=${libgcFolder(arch)}:${gccLibraries(arch)}`,
    `LD_PRELOAD=${meters.join(':')}`,
    `FORKMARK_LOG=${log}`,
    'FORKMARK_STRESS=1',
  ];
  const launcher =
    arch === 'x64'
      ? ['env', ...variables]
      : [...qemu(), ...variables.flatMap((pair) => ['-E', pair])];
  assert.equal(run(...launcher, compileClient(arch)), '2500050000');
  const events = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const inClones = events.filter(({ clonePid }) => clonePid > 0);
  assert.ok(inClones.length > 0 && events.every(({ fallback }) => !fallback));
  console.log(`libgc.so.1 for ${arch} works: ${inClones.length} marks in clones`);
}

function checkLinuxBinaries() {
  const files = readdirSync(prebuilds, { recursive: true }).filter((file) =>
    /^linux.*\.(node|so)/.test(file),
  );
  assert.equal(files.length, 10);
  for (const file of files) {
    const facts = String(
      execFileSync('readelf', ['--dynamic', '--version-info', join(prebuilds, file)]),
    );
    assert.doesNotMatch(facts, /RPATH|RUNPATH|libstdc\+\+|GLIBC_2\.(29|[3-9]\d)/, file);
  }
}

const tarball = String(
  execFileSync('node', ['scripts/package/package.mjs', '--pack-destination', scratch], {
    cwd: root,
  }),
).trim();

for (const arch of ['x64', 'arm64']) {
  const archive = readdirSync(scratch).find((name) => name.endsWith(`-linux-${arch}.tar.gz`));
  checkArchive(arch, join(scratch, archive));
}

const withNpm = newProject('npm');
const { added } = JSON.parse(withNpm('npm', 'install', '--ignore-scripts', '--json', tarball));
assert.ok(added <= MOST_PACKAGES, `An install brings ${added} packages.`);
checkLinuxBinaries();
everyUse(withNpm, 'linux-x64/forkmark.glibc.node');
for (const arch of ['x64', 'arm64']) stressLibgc(withNpm, arch);
mainJob(withNpm, 'linux-x64/forkmark.musl.node', muslBun('x64'));
mainJob(withNpm, 'linux-arm64/forkmark.glibc.node', arm64Node(), '--emulated');
mainJob(withNpm, 'linux-arm64/forkmark.musl.node', muslBun('arm64'), '--emulated');
startWine();
assert.equal(
  await runNode([windowsPath(join(scratch, 'npm/main-job.mjs'))], {}, join(scratch, 'npm')),
  0,
);

// It fails an install whose scripts it has skipped.
const pnpm = join(root, cachedPackage('@pnpm/exe.linux-x64', '12.31.0'), 'pnpm');
const withPnpm = newProject('pnpm');
withPnpm(pnpm, 'add', '--store-dir', join(scratch, 'store'), tarball);
everyUse(withPnpm, 'linux-x64/forkmark.glibc.node');

// Where no binary fits, the advice must work.
const unfit = newProject('unfit', { hasCompiler: true });
const installed = join(scratch, 'unfit/node_modules/forkmark');
unfit('npm', 'install', tarball);
rmSync(join(installed, 'prebuilds'), { recursive: true });
assert.throws(() => unfit(CLI, 'doctor'), { status: 1, stdout: /npm run compile/ });
unfit('npm', 'run', '--prefix', installed, 'compile');
assert.ok(!readdirSync(installed).includes('binding.gyp'));
everyUse(unfit, 'Release/forkmark.node');

const fromGit = newProject('git', { hasCompiler: true });
fromGit('npm', 'install', `git+${pathToFileURL(root)}`);
everyUse(fromGit, 'Release/forkmark.node');
