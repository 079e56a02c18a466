import assert from 'node:assert/strict';
import { formatResults } from 'forkmark';
import { resultsOf, trial } from '../../support/results.mjs';

describe('why fork gains nothing for a program', () => {
  const program = { command: ['job'], totalExplicitPauseMs: 0 };
  const cloned = {
    captureMs: 1,
    markMs: 50,
    longestPauseMs: 1,
    inPlace: false,
    inPlaceReason: null,
  };
  const inPlace = (longestPauseMs, changes) => ({
    captureMs: 0,
    markMs: longestPauseMs,
    longestPauseMs,
    inPlace: true,
    ...changes,
  });
  const textFor = (cycles, collector = 'fork') =>
    formatResults(resultsOf([trial(collector, { liveBytes: 0, elapsedMs: 9, program, cycles })]), {
      columns: Infinity,
    });

  for (const [changes, why] of [
    [{ inPlaceReason: 'links' }, 'no write watch'],
    [{ forLinks: true }, 'no write watch'],
    [{ inPlaceReason: 'cheap' }, 'dearer than the mark'],
    [{ inPlaceReason: 'heap-limit' }, 'maximum heap size'],
    [{ inPlaceReason: 'unsafe' }, 'seccomp'],
    [{ inPlaceReason: 'requested', trigger: 'exhaustion' }, 'exhausted'],
  ]) {
    it(`explains a cycle with ${JSON.stringify(changes)}`, () => {
      const note = `fork marked in place in 1 of 3 automatic cycles, pausing up to 40 ms: .*${why}`;
      assert.match(textFor([cloned, inPlace(40, changes), cloned]), new RegExp(note));
    });
  }

  it('says when a fork costs about as much as the mark that it spares', () => {
    assert.match(
      textFor([{ ...cloned, markMs: 1.5 }]),
      /a fork took 1 ms, to spare a mark of 1\.5 ms/,
    );
  });

  it('says when the program waited for the clone', () => {
    const text = textFor([cloned, { ...cloned, waitMs: 40, longestPauseMs: 40 }]);
    assert.match(text, /waited for its clone in 1 cycle, pausing up to 40 ms: allocation outran/);
  });

  it('has nothing to explain in a short early mark, an explicit one, or stw', () => {
    const requested = { inPlaceReason: 'requested' };
    for (const text of [
      textFor([inPlace(0.1, { inPlaceReason: 'cheap' }), cloned, cloned]),
      textFor([cloned, inPlace(40, { ...requested, trigger: 'explicit' })]),
      textFor([inPlace(40, requested)], 'stw'),
    ]) {
      assert.doesNotMatch(text, /marked in place|gains little|waited/);
    }
  });
});
