// Installs forkmark into empty projects, from a tarball and from git (the last commit), and uses it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from './native-files.mjs';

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
const TYPE_CHECK = [
  '--noEmit',
  '--strict',
  '--module',
  'nodenext',
  '--target',
  'es2022',
  '--types',
  'node',
  '--typeRoots',
  join(root, 'node_modules/@types'),
];

const run = (cwd, program, ...args) =>
  execFileSync(program, args, {
    cwd,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  }).trim();

function tryInstalled(project, source, skipsScripts) {
  mkdirSync(project);
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(project, name), text);
  run(project, 'npm', 'install', source, ...(skipsScripts ? ['--ignore-scripts'] : []));
  if (skipsScripts) {
    // What the error for a missing addon advises.
    assert.throws(() => run(project, 'node_modules/.bin/forkmark', 'doctor'), { status: 1 });
    for (const script of ['prepare', 'install'])
      run(join(project, 'node_modules/forkmark'), 'npm', 'run', script);
  }
  for (const file of ['use.mjs', 'use.cjs']) {
    assert.equal(
      run(project, 'node', '--import', 'forkmark/heapdump', file),
      '1 function function function',
    );
  }
  run(project, join(root, 'node_modules/.bin/tsc'), ...TYPE_CHECK, 'use.mts');
  const bench = [
    'bench',
    '--live',
    '4m',
    '--trials',
    '1',
    '--collectors',
    'stw,snapshot',
    '--html',
    'report.html',
  ];
  assert.match(run(project, 'node_modules/.bin/forkmark', ...bench), /Verdict/);
  const { libgc } = JSON.parse(run(project, 'node_modules/.bin/forkmark', 'doctor', '--json'));
  if (process.platform === 'linux') assert.equal(libgc.reason, null);
}

const scratch = mkdtempSync(join(tmpdir(), 'forkmark-package-'));
try {
  const tarball = run(root, 'npm', 'pack', '--silent', '--pack-destination', scratch);
  tryInstalled(join(scratch, 'from-tarball'), join(scratch, tarball.split('\n').at(-1)), true);
  tryInstalled(join(scratch, 'from-git'), `git+${pathToFileURL(root)}`);
  console.log(
    'Installed from a tarball and from git: the CLI, import, require and the types work.',
  );
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
