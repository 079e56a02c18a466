// Every test of cases/*.c, in every mode. Boehm's passing shows that a test asks for nothing more
// than programs can rely on.
// Harness: long
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import {
  casesFolder,
  describeLibgc,
  fallbacksOf,
  holdClones,
  MODES,
  markedInClone,
  pass,
} from './support/programs.mjs';

function check(program, name, mode, midMark) {
  const env = midMark && mode === 'fork' ? holdClones(30) : {};
  const { cycles, story } = pass(program, name, mode, { env });
  if (mode === 'boehm') return;
  // A fallback gives the right answer too, and so would hide a clone that crashes.
  assert.deepEqual(fallbacksOf(cycles), [], story);
  assert.ok(cycles.length > 0, `No cycle was logged. ${story}`);
  assert.equal(cycles.some(markedInClone), mode !== 'stw', `Marks in a clone. ${story}`);
}

describeLibgc('libgc.so.1', () => {
  for (const file of readdirSync(casesFolder)) {
    const program = basename(file, '.c');
    const source = readFileSync(join(casesFolder, file), 'utf8');
    for (const [, midMark, name] of source.matchAll(/^(MID_MARK_|EARLY_)?TEST\((\w+)\)/gm)) {
      for (const mode of Object.keys(MODES)) {
        it(`${program}: ${name.replaceAll('_', ' ')} (${mode})`, () =>
          check(program, name, mode, midMark));
      }
    }
  }
});
