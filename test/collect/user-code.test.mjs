// Listeners, policies and observers that misbehave.
// Harness: one-build
import assert from 'node:assert/strict';
import { observers } from '../../dist/trace/observer.js';
import {
  armFault,
  cleanUpAfterEach,
  collecting,
  concurrent,
  disarmFaults,
  links,
  openHeap,
  sumUpTo,
} from '../support/heaps.mjs';

const LENGTH = 5000;

/** A heap with a list in it, which `checkWhole` expects to be all that is live. */
function withList(options) {
  const heap = openHeap({ limit: '4MiB', ...options });
  const { build, sum } = links(heap);
  const list = heap.root(build(LENGTH));
  const checkWhole = () => {
    const { liveObjects, fallback } = heap.collectSync();
    assert.deepEqual(
      [liveObjects, fallback, heap.stats().usedBytes, sum(list.ref)],
      [LENGTH, null, 16 * LENGTH, sumUpTo(LENGTH)],
    );
  };
  /** Allocates five times the limit, and returns what the safepoints threw. */
  const churn = () => {
    const errors = [];
    for (let i = 0; i < 1300; i++) {
      build(1000);
      try {
        heap.safepoint();
      } catch (thrown) {
        errors.push(thrown);
      }
    }
    return errors;
  };
  return { heap, build, churn, checkWhole };
}

const failure = new Error('from the user');
const fail = () => {
  throw failure;
};

/** Keeps the warnings that `body` causes off the terminal, and returns them. */
async function warningsOf(body) {
  const printers = process.listeners('warning');
  const warnings = [];
  process.removeAllListeners('warning').on('warning', (warning) => warnings.push(warning));
  try {
    await body();
    await new Promise(setImmediate);
  } finally {
    process.removeAllListeners('warning');
    for (const printer of printers) process.on('warning', printer);
  }
  return warnings;
}

for (const collector of collecting) {
  describe(`the user's code under ${collector}`, () => {
    cleanUpAfterEach();
    afterEach(() => observers.clear());

    it('a listener that always throws is heard once for each cycle, at a safepoint', () => {
      const { heap, churn, checkWhole } = withList({ collector });
      const numbers = [];
      heap.on('cycle', ({ number }) => fail(numbers.push(number)));
      const errors = churn();
      assert.ok(numbers.length >= 4);
      assert.deepEqual(
        errors,
        numbers.map(() => failure),
      );
      assert.deepEqual(
        numbers,
        numbers.map((_, i) => i + 1),
      );
      heap.removeAllListeners('cycle');
      checkWhole();
    });

    it('a listener that throws leaves no collect() pending', async () => {
      const { heap, checkWhole } = withList({ collector });
      const pending = [heap.collect(), heap.collect()];
      heap.once('cycle', fail);
      assert.throws(() => heap.collectSync(), failure);
      assert.deepEqual(
        (await Promise.all(pending)).map(({ number }) => number),
        [1, 2],
      );
      checkWhole();
    });

    it('a policy that throws fails safepoints, and the heap still collects', () => {
      const { heap, churn, checkWhole } = withList({ collector, policy: { startAtBytes: fail } });
      const errors = churn();
      assert.ok(errors.length > 0 && heap.stats().cycles >= 4);
      for (const { code, cause } of errors)
        assert.deepEqual([code, cause], ['ERR_POLICY', failure]);
      checkWhole();
    });

    it('a policy that throws in a turn of the event loop is a warning', async () => {
      const policy = { startAtBytes: fail };
      const { heap, build, checkWhole } = withList({ collector, policy, auto: true });
      const warnings = await warningsOf(async () => {
        for (let i = 0; i < 1300; i++) {
          build(1000);
          await new Promise(setImmediate);
        }
        checkWhole();
        heap.close();
      });
      assert.deepEqual([...new Set(warnings.map(({ code }) => code))], ['ERR_POLICY']);
    });

    it('an observer that always throws fails no cycle, and silences no other', async () => {
      const { heap, churn, checkWhole } = withList({ collector });
      const heard = [];
      observers.add(new Proxy({}, { get: () => fail }));
      observers.add({ cycleEnded: (_, { number }) => heard.push(number) });
      await warningsOf(async () => {
        assert.deepEqual(churn(), []);
        armFault('mark', 1, 1e6);
        await heap.collect();
        disarmFaults();
        checkWhole();
      });
      assert.equal(heap.stats().fallbacks > 0, concurrent.includes(collector));
      assert.equal(heard.length, heap.stats().cycles);
    });
  });
}

describe('a policy', () => {
  cleanUpAfterEach();

  for (const [answer, shown] of [
    [NaN, 'NaN'],
    [-1, '-1'],
    ['4MiB', "'4MiB'"],
    [undefined, 'undefined'],
    [10n, '10n'],
    [Promise.resolve(1), ''],
  ]) {
    it(`that answers ${shown || 'with a promise'} is named, and harms nothing`, () => {
      const { churn, checkWhole } = withList({ policy: { startAtBytes: () => answer } });
      const errors = churn();
      assert.deepEqual([...new Set(errors.map(({ code }) => code))], ['ERR_POLICY']);
      assert.ok(errors[0].message.includes(`not ${shown}`), errors[0].message);
      checkWhole();
    });
  }

  it('may use the heap that asks it', () => {
    const startAtBytes = () => {
      user.build(3000);
      if (user.heap.stats().cycles > 20) return 2 ** 21;
      user.heap.safepoint();
      return user.heap.collectSync().liveBytes + 2 ** 20;
    };
    const user = withList({ policy: { startAtBytes } });
    assert.deepEqual(user.churn(), []);
    user.checkWhole();
  });

  it('may close the heap that asks it', () => {
    const { heap, build } = withList({ policy: { startAtBytes: () => heap.close() ?? 0 } });
    build(10_000);
    assert.throws(() => heap.safepoint(), { code: 'ERR_HEAP_CLOSED' });
  });
});
