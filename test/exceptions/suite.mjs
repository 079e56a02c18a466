// Plays the scenes in an instrumented copy of the package, and judges what they print.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { DistCopy } from '../support/dist-copy.mjs';
import { defined } from '../support/heaps.mjs';
import { instrument } from './instrument.mjs';

const TIMEOUT_MS = 600_000;

/** The layouts differ in allocation, which is the same under every collector. */
const layoutOf = (collector) =>
  ['barrier', 'stw', ...defined].includes(collector) ? 'split' : 'inline';

/** The inline collectors all mark an image with no barrier, so the heap's own code is the same. */
function shareOf(collector, collectors) {
  const alike = collectors.filter((each) => layoutOf(each) === 'inline');
  return alike.includes(collector) && { index: alike.indexOf(collector), count: alike.length };
}

/** Resolves to the lines that the program printed, and to why it failed if it did. */
function playAll(copy, order) {
  const args = ['--no-warnings', '--single-threaded-gc', '--import=./striker.mjs', 'play.mjs'];
  const cwd = copy.pathOf('test/exceptions');
  const limits = { cwd, timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 2 ** 26 };
  return new Promise((resolve) =>
    execFile(process.execPath, [...args, JSON.stringify(order)], limits, (error, stdout) =>
      resolve({ error, lines: stdout.trimEnd().split('\n') }),
    ),
  );
}

/**
 * Call inside `describe`: adds a test for each collector. Its result fills before they run. If
 * `only` is given, exceptions come only from the files that it matches.
 */
export function strikeUnder(collectors, { scenes, leastStrikes, only }) {
  const sites = [];
  const outcomes = {};

  // Side by side, since each spends much of its time waiting for a marker.
  before(async function () {
    this.timeout(2 * TIMEOUT_MS);
    const copy = new DistCopy();
    try {
      const inFolders = ['heap', 'collect', 'collect/defined'].flatMap((folder) =>
        readdirSync(copy.pathOf(`dist/${folder}`)).map((file) => `${folder}/${file}`),
      );
      const isStruck = (file) => file.endsWith('.js') && (only?.test(file) ?? true);
      for (const path of ['heap.js', ...inFolders].filter(isStruck))
        copy.rewrite(`dist/${path}`, (js) => instrument(js, path, sites));
      writeFileSync(copy.pathOf('test/exceptions/sites.json'), JSON.stringify(sites));
      const plays = collectors.map(async (collector) => {
        const options = { collector, layout: layoutOf(collector) };
        const share = shareOf(collector, collectors);
        outcomes[collector] = await playAll(copy, { options, scenes, share });
      });
      await Promise.all(plays);
    } finally {
      copy.remove();
    }
  });

  for (const collector of collectors) {
    it(`leaves the heap whole under ${collector}, ${layoutOf(collector)}`, () => {
      const { error, lines } = outcomes[collector];
      assert.deepEqual(
        lines.filter((line) => !line.startsWith('strike ')),
        [],
      );
      assert.ok(error === null, `It hung or died after: ${lines.at(-1)}\n${error?.message}`);
      assert.ok(lines.length > leastStrikes, `Only ${lines.length} strikes.`);
    });
  }
  return { sites, outcomes };
}
