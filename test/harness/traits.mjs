// A test file says how it is to be run in a line such as `// Harness: one-build long`. The same line
// in a folder's `.harness` file holds for every test in that folder.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { root } from '../../scripts/build/native-files.mjs';

const TRAITS = {
  'one-build': 'Nothing in it depends on the addon, so the portable and Wine runs leave it out.',
  'every-os': 'It also runs on macOS, on Windows and under Wine.',
  'needs-clones': 'It needs real clones, which Wine cannot make.',
  'pss-stand-in': 'Under Wine it also runs with the stand-in for the Pss functions.',
  'thrifty-v8': 'It neither clones V8 nor watches it, so V8 may run with cheaper settings.',
  alone: 'It needs the machine to itself.',
  'mostly-asleep': 'It sleeps until a watchdog fires, so it gets a lane beside the others.',
  long: 'It starts first, so that no core idles while it ends the run.',
};

const isFile = (path) => statSync(path, { throwIfNoEntry: false })?.isFile();

function declaredIn(path) {
  const line = isFile(path) && /^\/\/ Harness: (.*)/m.exec(readFileSync(path, 'utf8'));
  const traits = line ? line[1].trim().split(/[ ,]+/) : [];
  const unknown = traits.find((trait) => !Object.hasOwn(TRAITS, trait));
  if (unknown)
    throw new Error(
      `${path} names an unknown trait, '${unknown}'. Choose from: ${Object.keys(TRAITS)}`,
    );
  return traits;
}

export function hasTrait(file, trait) {
  const path = resolve(root, file);
  return [path, join(dirname(path), '.harness')].flatMap(declaredIn).includes(trait);
}

/** Every file in test/ whose name ends so, as a path from the package root. */
export const testFiles = (ending = '.test.mjs') =>
  readdirSync(join(root, 'test'), { recursive: true })
    .filter((file) => file.endsWith(ending))
    .map((file) => `test/${file.replaceAll('\\', '/')}`)
    .sort();

/** Each heap that opens makes V8 collect its own, and V8's helper threads double the cost of that. */
export const THRIFTY_V8 = ['--single-threaded-gc', '--min-semi-space-size=16'];
