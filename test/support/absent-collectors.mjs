// Mocha loads this before any test. Tests loop over the collectors that work here, so one that
// broke would drop out of them unseen.
import { Heap } from 'forkmark';
import { has, onLinux, whyNoWriteWatch } from './heaps.mjs';

/** Whether this platform and build must have it. */
const EXPECTED = {
  stw: true,
  copy: true,
  barrier: true,
  fork: process.platform !== 'win32',
  remap: onLinux,
  // Wine lacks it. On Linux, test/platforms/pss.test.mjs runs it in a process of its own.
  ...(onLinux ? {} : { pss: false }),
};

function whyAbsent(collector) {
  try {
    new Heap({ collector }).close();
    return 'availableCollectors() leaves it out';
  } catch (error) {
    return error.message.replace(/ These can:.*/, '');
  }
}

export function mochaGlobalSetup() {
  const absent = Object.keys(EXPECTED).filter((name) => !has(name));
  for (const name of absent) console.error(`Skipping the tests under ${name}. ${whyAbsent(name)}`);
  // Not a failure even in CI, whose containers often forbid the call.
  const unwatched = has('copy') ? whyNoWriteWatch() : null;
  if (unwatched !== null) console.error(`Skipping the tests of the write watch. ${unwatched}`);
  const missed = absent.filter((name) => EXPECTED[name]);
  if (missed.length > 0 && process.env.CI && process.platform === 'linux')
    throw new Error(`With CI set, the tests under ${missed.join(' and ')} must not be skipped.`);
}
