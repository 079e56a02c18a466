import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { instrument } from '../exceptions/instrument.mjs';
import { DistCopy } from '../support/dist-copy.mjs';
import { collecting } from '../support/heaps.mjs';

const TIMEOUT_MS = 600_000;
/** The scenes must strike nearly all of these, or they have fallen behind the code. */
const CORE = /^(collect\/(cycle|scheduler|mark-log|waiters)|heap\/(pool|store|sweeper|weak))\.js/;

/** The layouts differ in allocation, which is the same under every collector. */
const layoutOf = (collector) => (['barrier', 'stw'].includes(collector) ? 'split' : 'inline');

/** Resolves to the lines that the program printed, and to why it failed if it did. */
function playAll(copy, options) {
  const args = ['--no-warnings', '--import=./striker.mjs', 'play.mjs', JSON.stringify(options)];
  const cwd = copy.pathOf('test/exceptions');
  const limits = { cwd, timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 2 ** 26 };
  return new Promise((resolve) =>
    execFile(process.execPath, args, limits, (error, stdout) =>
      resolve({ error, lines: stdout.trimEnd().split('\n') }),
    ),
  );
}

describe('an exception at each step in turn', function () {
  this.timeout(2 * TIMEOUT_MS);
  const sites = [];
  const outcomes = {};

  // Side by side, since each spends much of its time waiting for a marker.
  before(async () => {
    const copy = new DistCopy();
    try {
      for (const folder of ['heap', 'collect']) {
        for (const file of readdirSync(copy.pathOf(`dist/${folder}`))) {
          const path = `${folder}/${file}`;
          if (file.endsWith('.js'))
            copy.rewrite(`dist/${path}`, (js) => instrument(js, path, sites));
        }
      }
      writeFileSync(copy.pathOf('test/exceptions/sites.json'), JSON.stringify(sites));
      const plays = collecting.map(async (collector) => {
        outcomes[collector] = await playAll(copy, { collector, layout: layoutOf(collector) });
      });
      await Promise.all(plays);
    } finally {
      copy.remove();
    }
  });

  for (const collector of collecting) {
    it(`leaves the heap whole under ${collector}, ${layoutOf(collector)}`, () => {
      const { error, lines } = outcomes[collector];
      assert.deepEqual(
        lines.filter((line) => !line.startsWith('strike ')),
        [],
      );
      assert.ok(error === null, `It hung or died after: ${lines.at(-1)}\n${error?.message}`);
      assert.ok(lines.length > 500, `Only ${lines.length} strikes.`);
    });
  }

  it("has struck nine in ten of the core's functions and loops", () => {
    const lines = Object.values(outcomes).flatMap((outcome) => outcome.lines);
    const struck = new Set(lines.map((line) => /^strike ([^,]+)/.exec(line)?.[1]));
    const core = sites.filter((site) => CORE.test(site));
    const missed = core.filter((site) => !struck.has(site));
    assert.ok(missed.length < core.length / 10, `Never struck:\n${missed.join('\n')}`);
  });
});
