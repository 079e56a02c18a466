import assert from 'node:assert/strict';
import { MarkLog } from '../../dist/collect/mark-log.js';
import { Pool } from '../../dist/heap/pool.js';
import { armFault, cleanUpAfterEach, collecting, concurrent } from '../support/heaps.mjs';
import { checkAgainstModel } from '../support/model.mjs';

/** A late marker sees the heap after many of the mutator's steps; a prompt one races with them. */
const lateMarkers = () => armFault('markDelayMs', 2, 1e6);

function without(prototype, method, body) {
  const original = prototype[method];
  assert.equal(typeof original, 'function');
  prototype[method] = () => false;
  try {
    body();
  } finally {
    prototype[method] = original;
  }
}

describe('the heap against a plain JavaScript graph', () => {
  cleanUpAfterEach();

  for (const collector of [...collecting, 'none']) {
    it(`agrees under ${collector}`, () => checkAgainstModel({ collector }, { runs: 25 }));
  }

  for (const collector of concurrent) {
    it(`agrees under ${collector} with a late marker, and so does the verifier`, () =>
      checkAgainstModel({ collector, verify: true }, { runs: 20, onOpen: lateMarkers }));
  }

  for (const collector of collecting) {
    it(`agrees under ${collector} on three threads`, () =>
      checkAgainstModel({ collector, markThreads: 3, verify: true }, { runs: 6 }));
  }

  it('agrees unchecked, and under stress', () => {
    checkAgainstModel({ collector: 'barrier', checked: false }, { runs: 10 });
    checkAgainstModel({ collector: 'stw', stress: true }, { runs: 20 });
  });

  for (const collector of collecting) {
    it(`fails under ${collector} if objects allocated during a cycle are not spared`, () =>
      without(Pool.prototype, 'spare', () =>
        assert.throws(
          () => checkAgainstModel({ collector }, { runs: 200 }),
          /was freed|lost a reachable/,
        ),
      ));
  }

  it('fails without the write barrier', () =>
    without(MarkLog.prototype, 'overwritten', () =>
      assert.throws(
        () => checkAgainstModel({ collector: 'barrier' }, { runs: 200, onOpen: lateMarkers }),
        /was freed|lost a reachable/,
      ),
    ));
});
