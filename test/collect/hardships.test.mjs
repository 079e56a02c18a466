import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { collecting, defined, sumUpTo } from '../support/heaps.mjs';

const PROGRAM = fileURLToPath(new URL('programs/hardships.cjs', import.meta.url));
const WHOLE = {
  liveObjects: 1000,
  usedBytes: 16_000,
  dataBlocks: 0,
  sum: sumUpTo(1000),
  fallback: null,
  clonePid: null,
};

/** Returns the program's count of its troubles. */
function survives(program, ...args) {
  const options = { encoding: 'utf8', timeout: 50_000, killSignal: 'SIGKILL' };
  const { status, signal, stdout, stderr } = spawnSync(program, args, options);
  assert.equal(signal ?? status, 0, stderr);
  const { count, ...state } = JSON.parse(stdout);
  assert.deepEqual(state, WHOLE);
  return count;
}

for (const collector of [...collecting, ...defined]) {
  describe(`a heap under ${collector}`, () => {
    // Windows has no `ulimit`.
    (process.platform === 'win32' ? it.skip : it)('collects with no free descriptor', () => {
      const limited = ['-c', 'ulimit -n 64; exec "$@"', 'sh', process.execPath];
      assert.ok(survives('sh', ...limited, PROGRAM, 'descriptors', collector) > 2);
    });

    it('is whole after stack overflows at every depth of the collector', () => {
      assert.ok(survives(process.execPath, PROGRAM, 'overflow', collector) > 10);
    });
  });
}
