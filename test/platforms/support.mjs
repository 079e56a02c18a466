import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { loadAddon } from '../../dist/native/addon.js';
import { root } from '../../scripts/build/native-files.mjs';
import { withCounts } from '../harness/counts.mjs';

export const onWindows = process.platform === 'win32';

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    if (error.code === 'ESRCH') return false;
    throw error;
  }
}

/** Returns a function that gives the growth of the addon's counters since this call. */
export function countFromNow() {
  const before = loadAddon().imageCounters();
  return () => {
    const now = Object.entries(loadAddon().imageCounters());
    return Object.fromEntries(now.map(([name, count]) => [name, count - before[name]]));
  };
}

export async function until(condition) {
  for (const deadlineMs = Date.now() + 30_000; !condition(); ) {
    if (Date.now() > deadlineMs) throw new Error(`Gave up waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}

/**
 * Runs the tests of `pss` whose titles match, on Linux, and returns their number. They get a process
 * of their own, since every other test would see one collector more.
 */
export async function passesWithForkedPss(pattern) {
  const files = ['test/platforms/pss.test.mjs', 'test/collect/model.test.mjs'];
  const env = { ...process.env, FORKMARK_TEST_PSS: '1', FORKMARK_TEST_CACHE_BLOCKS: '2' };
  const mocha = ['node_modules/mocha/bin/mocha.js', '--grep', pattern, ...files];
  const { status, stdout, stderr, counts } = await withCounts((flags) =>
    spawnSync(process.execPath, [...mocha, ...flags], { cwd: root, encoding: 'utf8', env }),
  );
  assert.equal(status, 0, stdout + stderr);
  return counts.passes;
}
