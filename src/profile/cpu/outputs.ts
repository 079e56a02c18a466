import type { Profiler } from 'node:inspector';
import { extname } from 'node:path';
import { cached } from '../../base/cached.js';
import { matchName } from '../../base/names.js';
import { checkWritable, replaceFile } from '../../formats/output-file.js';
import type { Call, Routine } from './call-tree.js';
import { toFlameGraph } from './flame-graph.js';
import type { CpuProfile } from './profile.js';

/** A line for each stack, as flamegraph.pl and speedscope read them, with its microseconds. */
function toFolded({ tree }: CpuProfile): string {
  // The format has no escapes: a semicolon would end the frame, and a line break the stack.
  const field = cached(({ label }: Routine) =>
    label.replaceAll(';', ':').replace(/[\p{Cc}\u2028\u2029]/gu, ' '),
  );
  const charged = tree.calls().filter(({ selfUs }) => Math.round(selfUs) > 0);
  const lineOf = (call: Call) =>
    `${call.stack().reverse().map(field).join(';')} ${Math.round(call.selfUs)}\n`;
  return charged.map(lineOf).sort().join('');
}

/**
 * The format of Chrome DevTools. It has room for one thread, so the threads lie end to end. Some
 * readers count samples and others add up time deltas: equal samples make them agree.
 */
function toCpuprofile({ tree, settings: { intervalUs } }: CpuProfile): string {
  const ids = new Map(tree.calls().map((call, index) => [call, index + 1]));
  const idOf = (call: Call) => ids.get(call) as number;
  const nodes = [...ids].map(([call, id]) => {
    const children = [...call.children.values()].map(idOf);
    return { id, callFrame: call.routine.frame, hitCount: 0, children };
  });
  const samples: number[] = [];
  let chargedUs = 0;
  for (const [index, call] of tree.charged.entries()) {
    chargedUs += tree.chargesUs[index];
    while (samples.length < Math.round(chargedUs / intervalUs)) samples.push(idOf(call));
  }
  for (const id of samples) nodes[id - 1].hitCount++;
  const [endTime, timeDeltas] = [(samples.length + 1) * intervalUs, samples.map(() => intervalUs)];
  const file: Profiler.Profile = { nodes, startTime: 0, endTime, samples, timeDeltas };
  return JSON.stringify(file);
}

const FORMATS = { '.cpuprofile': toCpuprofile, '.folded': toFolded, '.html': toFlameGraph };
const EXTENSIONS = Object.keys(FORMATS) as (keyof typeof FORMATS)[];

/** Refuses a bad path now, and not after a long run. Returns the function that writes the file. */
export function planOutput(path: string): (profile: CpuProfile) => void {
  const render = FORMATS[matchName('--out extension', extname(path), EXTENSIONS)];
  checkWritable(path);
  return (profile) => replaceFile(path, render(profile));
}
