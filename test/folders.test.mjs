// Harness: one-build
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from '../scripts/build/native-files.mjs';
import { scratchFolder } from './support/results.mjs';

/** Each file's text, and the rule that it breaks. */
const FILES = {
  'heap.ts': ["import './collect/a.js';"],
  'index.ts': ["export * from './heap.js';"],
  'collect/a.ts': ["import './inner/b.js';"],
  'collect/inner/b.ts': ["import '../../heap/a.js';"],
  'heap/a.ts': [''],
  'heap/value.ts': ["import { a } from '../heap.js';", 'against-the-order'],
  'base/type.ts': ["import type { A } from '../heap/a.js';", 'against-the-order'],
  'base/again.ts': ["export * from '../heap/a.js';", 'against-the-order'],
  'cli/inner/later.ts': ["await import('../../index.js');", 'against-the-order'],
  'stray/a.ts': ["import '../heap/a.js';", 'not-in-the-order'],
  'bench/a.ts': ["import type { B } from './b.js';", 'circle'],
  'bench/b.ts': ["import './a.js';"],
  'bench/lost.ts': ["import './absent.js';", 'unresolved'],
};

describe('the check of the imports in src/', () => {
  const pathOf = scratchFolder();

  it('refuses each import against the order, and each circle, and nothing else', () => {
    for (const [file, [text]] of Object.entries(FILES)) {
      mkdirSync(dirname(pathOf(`src/${file}`)), { recursive: true });
      writeFileSync(pathOf(`src/${file}`), text);
    }
    const checker = join(root, 'node_modules/dependency-cruiser/bin/dependency-cruise.mjs');
    const { stdout } = spawnSync(
      process.execPath,
      [checker, '--config', join(root, '.dependency-cruiser.cjs'), '--output-type=json', 'src'],
      { cwd: pathOf(''), encoding: 'utf8' },
    );
    const { violations } = JSON.parse(stdout).summary;
    assert.deepEqual(
      violations.map(({ from, rule }) => `${from} ${rule.name} ${rule.severity}`).sort(),
      Object.entries(FILES)
        .flatMap(([file, [, rule]]) => (rule ? `src/${file} ${rule} error` : []))
        .sort(),
    );
  });
});
