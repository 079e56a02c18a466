import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

describe('the snapshot example', () => {
  it('prints the change, the restored text and the object that has since been freed', () => {
    const example = fileURLToPath(new URL('../../docs/examples/snapshots.mjs', import.meta.url));
    const env = { ...process.env, FORCE_COLOR: '0' };
    assert.equal(
      execFileSync(process.execPath, [example], { encoding: 'utf8', env }),
      "[ { offset: 9, length: 3 } ]\nbalance: 100\n[ '1 Account' ]\n",
    );
  });
});
