import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { root } from '../scripts/build/native-files.mjs';
import { scratchFolder } from './support/results.mjs';

const manual = readFileSync(join(root, 'docs/architecture.md'), 'utf8');
const table = /^\| `src\/` \|.*\n((?:\|.*\n)+)/m.exec(manual)[1];
const FOLDERS = table.split('\n').flatMap((row) => row.split('|')[1]?.match(/\w+/g) ?? []);

const FORMS = [
  (path) => `import { a } from '${path}';`,
  (path) => `import type { A } from '${path}';`,
  (path) => `export * from '${path}';`,
  (path) => `await import('${path}');`,
];

describe('the order of the folders of src/', () => {
  const pathOf = scratchFolder();

  it('has every folder in it', () => {
    const entries = readdirSync(join(root, 'src'), { withFileTypes: true });
    const found = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
    assert.deepEqual(found.toSorted(), FOLDERS.toSorted());
  });

  it('makes the linter refuse each import that goes against it, and no other', () => {
    for (const file of ['biome.jsonc', 'biome.folders.jsonc', '.gitignore'])
      copyFileSync(join(root, file), pathOf(file));
    const targets = [...FOLDERS.map((folder) => `src/${folder}/a.js`), 'src/index.js'];
    const wrong = [];
    for (const [rank, folder] of FOLDERS.entries()) {
      for (const [targetRank, target] of targets.entries()) {
        for (const [i, form] of FORMS.entries()) {
          const file = `src/${folder}/${i % 2 ? 'inner/' : ''}import-${targetRank}-${i}.ts`;
          mkdirSync(dirname(pathOf(file)), { recursive: true });
          const path = posix.relative(posix.dirname(file), target);
          writeFileSync(pathOf(file), form(path.startsWith('.') ? path : `./${path}`));
          if (targetRank > rank) wrong.push(file);
        }
      }
    }
    const biome = join(root, 'node_modules/@biomejs/biome/bin/biome');
    const { status, stdout } = spawnSync(
      process.execPath,
      [biome, 'lint', '--reporter=github', '--max-diagnostics=none', 'src'],
      { cwd: pathOf(), encoding: 'utf8' },
    );
    const refused = stdout.matchAll(/^::error title=\S+noRestrictedImports,file=([^,]+)/gm);
    assert.deepEqual(
      [...refused].map(([, file]) => file.replace(/.*src/, 'src')).sort(),
      wrong.sort(),
    );
    assert.equal(status, 1);
  });
});
