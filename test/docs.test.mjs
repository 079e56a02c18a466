import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const read = (page) => readFileSync(join(root, page), 'utf8');
const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

describe('the manual', () => {
  for (const page of ['README.md', 'docs/api.md']) {
    it(`has examples in ${page} that print what they say`, () => {
      const examples = [...read(page).matchAll(/```js\n(.*?)```/gs)]
        .map(([, code]) => ({ code, printed: /console\.log.*\/\/ (.*)/.exec(code)?.[1] }))
        .filter(({ printed }) => printed !== undefined);
      assert.ok(examples.length > 0);
      for (const { code, printed } of examples) {
        const output = execFileSync(process.execPath, ['--input-type=module', '-e', code], {
          cwd: root,
        });
        assert.equal(output.toString().trim(), printed);
      }
    });
  }

  it('links only to files that exist, and the README to every page', () => {
    for (const page of pages) {
      for (const [, target] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
        assert.ok(existsSync(join(root, dirname(page), target)), `${page} links to ${target}`);
      }
      assert.ok(page === 'README.md' || read('README.md').includes(`(${page})`), page);
    }
  });
});
