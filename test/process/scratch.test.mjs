import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { root, useSandbox } from '../profile/sandbox.mjs';

const load = (path) => `require(${JSON.stringify(join(root, 'dist', path))})`;
const REPLACE = `${load('formats/output-file.js')}.replaceFile('out.txt', 'new')`;
const SCRATCH = load('process/scratch.js');

describe('a temporary file', () => {
  const sandbox = useSandbox();
  before(function () {
    if (process.platform === 'win32') this.skip();
  });

  for (const [what, maker, call, signal] of [
    ['a draft', 'writeFileSync', REPLACE, 'SIGINT'],
    ['a draft', 'writeFileSync', REPLACE, 'SIGKILL'],
    ['a scratch folder', 'mkdirSync', `${SCRATCH}.withScratchFolder()`, 'SIGTERM'],
    ['a scratch file', 'openSync', `${SCRATCH}.openScratchFile()`, 'SIGHUP'],
  ]) {
    it(`is removed when ${signal} ends the process group just after ${what} is made`, async () => {
      sandbox.write('out.txt', 'old');
      const source = `const fs = require('node:fs');
        const make = fs.${maker};
        fs.${maker} = (...args) => {
          const made = make(...args);
          if (fs.readdirSync('.').length > 1) process.kill(-process.pid, '${signal}');
          return made;
        };
        ${call};`;
      assert.equal((await sandbox.node(['-e', source])).signal, signal);
      // Another process removes it, and the test's time-out fails a wait that never ends.
      while (readdirSync(sandbox.path('.')).length > 1) await setTimeout(10);
      assert.equal(sandbox.read('out.txt'), 'old');
    });
  }

  it('keeps no descriptor open between two writes', async () => {
    const source = `const lowestFree = () => {
        const fd = fs.openSync('.');
        fs.closeSync(fd);
        return fd;
      };
      const seen = [1, 2, 3, 4].map(() => (${REPLACE}, lowestFree()));
      console.log(new Set(seen.slice(1)).size, fs.readdirSync('.').join());`;
    assert.equal((await sandbox.node(['-e', source])).stdout, '1 out.txt\n');
  });
});
