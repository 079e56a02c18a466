import { extname } from 'node:path';
import { matchName } from '../../base/names.js';
import { checkWritable, replaceFile } from '../../experiment/output-file.js';
import { toCpuprofile } from './cpuprofile.js';
import { toFlameGraph } from './flame-graph.js';
import { toFolded } from './folded.js';
import type { CpuProfile } from './profile.js';

const FORMATS = { '.cpuprofile': toCpuprofile, '.folded': toFolded, '.html': toFlameGraph };
const EXTENSIONS = Object.keys(FORMATS) as (keyof typeof FORMATS)[];

/** Refuses a bad path now, and not after a long run. Returns the function that writes the file. */
export function planOutput(path: string): (profile: CpuProfile) => void {
  const render = FORMATS[matchName('--out extension', extname(path), EXTENSIONS)];
  checkWritable(path);
  return (profile) => replaceFile(path, render(profile));
}
