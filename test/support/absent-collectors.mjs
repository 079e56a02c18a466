// Mocha loads this before any test. Tests loop over the collectors that work here, so one that
// broke would drop out of them unseen. The same goes for the write watch: a run that sets
// FORKMARK_TEST_WRITE_WATCH to `yes` or `no` fails unless the machine is as it says.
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

function checkWriteWatch() {
  const why = has('copy') ? whyNoWriteWatch() : 'There is no copy collector.';
  if (why !== null) console.error(`Skipping the tests of the write watch. ${why}`);
  const [expected, found] = [process.env.FORKMARK_TEST_WRITE_WATCH, why === null ? 'yes' : 'no'];
  // The portable build has no watch on any machine.
  if (expected && expected !== found && (onLinux || process.platform === 'win32'))
    throw new Error(`FORKMARK_TEST_WRITE_WATCH is '${expected}', but here it is '${found}'.`);
}

export function mochaGlobalSetup() {
  const absent = Object.keys(EXPECTED).filter((name) => !has(name));
  for (const name of absent) console.error(`Skipping the tests under ${name}. ${whyAbsent(name)}`);
  checkWriteWatch();
  const missed = absent.filter((name) => EXPECTED[name]);
  if (missed.length > 0 && process.env.CI && process.platform === 'linux')
    throw new Error(`With CI set, the tests under ${missed.join(' and ')} must not be skipped.`);
}
