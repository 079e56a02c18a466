import { accessSync, constants, existsSync, statSync, writeFileSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError, messageOf } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import { toCpuprofile } from './cpuprofile.js';
import { toFlameGraph } from './flame-graph.js';
import { toFolded } from './folded.js';
import type { CpuProfile } from './profile.js';

const FORMATS = { '.cpuprofile': toCpuprofile, '.folded': toFolded, '.html': toFlameGraph };
const EXTENSIONS = Object.keys(FORMATS) as (keyof typeof FORMATS)[];

function checkWritable(path: string): void {
  try {
    if (!existsSync(dirname(path))) throw new Error('its folder does not exist');
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error('it is a folder');
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (cause) {
    throw new InvalidArgumentError(`Cannot write ${describe(path)}: ${messageOf(cause)}.`, {
      cause,
    });
  }
}

/** Refuses a bad path now, and not after a long run. Returns the function that writes the file. */
export function planOutput(path: string): (profile: CpuProfile) => void {
  const render = FORMATS[matchName('--out extension', extname(path), EXTENSIONS)];
  checkWritable(path);
  return (profile) => writeFileSync(path, render(profile));
}
