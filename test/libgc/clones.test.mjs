// Harness: mostly-asleep
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  describeLibgc,
  fallbacksOf,
  holdClones,
  markedInClone,
  pass,
  run,
} from './support/programs.mjs';

/** Longer than a test may take, so that only the library can have ended the clone. */
const HELD = holdClones(120_000);

function isRunning(pid) {
  try {
    return /\(forkmark-clone\) [^ZX]/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return false;
    throw error;
  }
}

function expectOneFallback(scene, env, code) {
  const { cycles } = pass('clones', scene, 'fork', { env });
  const fallbacks = fallbacksOf(cycles);
  assert.deepEqual(
    fallbacks.map((fallback) => fallback.code),
    [code],
  );
  const later = cycles.slice(cycles.findIndex((cycle) => cycle.fallback));
  assert.ok(later.some(markedInClone), 'It never tried a clone again.');
  return fallbacks[0].message;
}

describeLibgc("libgc.so.1's clone", () => {
  it('is done without when the fork fails', () => {
    const env = { FORKMARK_TEST_FAULTS: `fork:${constants.errno.ENOMEM}:1` };
    assert.match(expectOneFallback('collect', env, 'ERR_CAPTURE_FAILED'), /memory|ENOMEM/);
  });

  it('is done without when every fork fails', () => {
    const env = { FORKMARK_TEST_FAULTS: `fork:${constants.errno.EAGAIN}:1000000` };
    const { cycles } = pass('clones', 'collect', 'fork', { env });
    assert.ok(fallbacksOf(cycles).length > 0 && !cycles.some(markedInClone));
  });

  it('is not believed when it dies half way', () => {
    const env = { FORKMARK_TEST_FAULTS: 'mark:1:1000000' };
    const { cycles } = pass('clones', 'collect', 'fork', { env });
    const codes = new Set(fallbacksOf(cycles).map((fallback) => fallback.code));
    assert.deepEqual([...codes], ['ERR_MARKER_DIED']);
  });

  it('may be killed', () => {
    expectOneFallback('kill_the_clone', holdClones(500), 'ERR_MARKER_DIED');
  });

  it('is given up and ended when it is stopped', () => {
    expectOneFallback('stop_the_clone', holdClones(500), 'ERR_MARKER_STALLED');
  });

  for (const scene of ['collect_in_the_middle_of_a_mark', 'stop_the_clone']) {
    it(`is asked to end and awaited where it cannot be killed: ${scene}`, () => {
      const held = holdClones(scene === 'stop_the_clone' ? 500 : 120_000);
      const FORKMARK_TEST_FAULTS = `${held.FORKMARK_TEST_FAULTS},kill:${constants.errno.EPERM}:1000`;
      pass('clones', scene, 'fork', { env: { ...held, FORKMARK_TEST_FAULTS } });
    });
  }

  it("does not hold the program's pipe open", () => {
    pass('clones', 'close_a_pipe', 'fork', { env: HELD });
  });

  for (const [scene, ending] of [
    ['end_by_exit', 0],
    ['end_by_underscore_exit', 0],
    ['end_by_sigkill', 'SIGKILL'],
  ]) {
    it(`is gone after an ${scene.replaceAll('_', ' ')}`, async () => {
      const { status, signal, lines, story } = run('clones', scene, 'fork', { env: HELD });
      assert.equal(signal ?? status, ending, story);
      const pid = Number(lines[0]);
      assert.ok(pid > 0, story);
      for (let waitedMs = 0; isRunning(pid) && waitedMs < 5000; waitedMs += 10) await sleep(10);
      if (!isRunning(pid)) return;
      process.kill(pid, 'SIGKILL');
      assert.fail(`The clone was left behind. ${story}`);
    });
  }

  it('is not made for a mark that is cheaper than a fork', () => {
    const env = { FORKMARK_TEST_ALWAYS_CLONE: undefined };
    const { cycles } = pass('clones', 'collect', 'fork', { env });
    assert.ok(cycles.some((cycle) => cycle.inPlace && cycle.trigger !== 'explicit'));
    assert.deepEqual(fallbacksOf(cycles), []);
  });
});
