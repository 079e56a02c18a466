// Harness: one-build
import assert from 'node:assert/strict';
import { strikeUnder } from '../exceptions/suite.mjs';
import { collecting, defined } from '../support/heaps.mjs';

/** The scenes must strike nearly all of these, or they have fallen behind the code. */
const CORE = /^(collect\/(cycle|scheduler|mark-log|waiters)|heap\/(pool|store|sweeper|weak))\.js/;
/** What only a snapshot or a clone calls. A restore that throws closes its heap. */
const APART = / (save|saveMarks|empty|cancel|cancelCycle|beforeClone|forget|allocatedObjects)$/;

describe('an exception at each step of every scene', () => {
  const { sites, outcomes } = strikeUnder(collecting, { leastStrikes: 500 });

  it("has struck nine in ten of the core's functions and loops", () => {
    const lines = Object.values(outcomes).flatMap((outcome) => outcome.lines);
    const struck = new Set(lines.map((line) => /^strike ([^,]+)/.exec(line)?.[1]));
    const core = sites.filter((site) => CORE.test(site) && !APART.test(site));
    const missed = core.filter((site) => !struck.has(site));
    assert.ok(missed.length < core.length / 10, `Never struck:\n${missed.join('\n')}`);
  });
});

describe('an exception at each step of every scene, under a collector in TypeScript', () => {
  const only = /^(collect\/(defined\/|cycle|scheduler)|heap\/(pool|sweeper|ref-writer))/;
  strikeUnder(defined, { leastStrikes: 300, only });
});
