import type { Profiler } from 'node:inspector';
import { extname } from 'node:path';
import { matchName } from '../../base/names.js';
import { checkWritable, replaceFile } from '../../experiment/output-file.js';
import { type Call, labelOf } from './call-tree.js';
import { toFlameGraph } from './flame-graph.js';
import type { CpuProfile } from './profile.js';

/** A line for each stack, as flamegraph.pl and speedscope read them, with its microseconds. */
function toFolded({ tree }: CpuProfile): string {
  const stacks = new Map<Call | undefined, string>();
  const lines = tree.root
    .descendants()
    .slice(1)
    .map((call) => {
      // The format has no escapes: a semicolon would end the frame, and a line break the stack.
      const field = labelOf(call.frame)
        .replaceAll(';', ':')
        .replace(/[\p{Cc}\u2028\u2029]/gu, ' ');
      const stack = (stacks.get(call.parent) ?? '') + field;
      stacks.set(call, `${stack};`);
      return Math.round(call.selfUs) > 0 ? `${stack} ${Math.round(call.selfUs)}\n` : '';
    });
  return lines.sort().join('');
}

/**
 * The format of Chrome DevTools. It has room for one thread, so the threads lie end to end. Some
 * readers count samples and others add up time deltas: equal samples make them agree.
 */
function toCpuprofile({ tree, settings: { intervalUs } }: CpuProfile): string {
  const ids = new Map(tree.root.descendants().map((call, index) => [call, index + 1]));
  const idOf = (call: Call) => ids.get(call) as number;
  const nodes = [...ids].map(([{ frame, children }, id]) => {
    return { id, callFrame: frame, hitCount: 0, children: [...children.values()].map(idOf) };
  });
  const samples: number[] = [];
  let chargedUs = 0;
  for (const [index, call] of tree.charged.entries()) {
    chargedUs += tree.chargesUs[index];
    for (; samples.length < Math.round(chargedUs / intervalUs); samples.push(idOf(call))) {
      nodes[idOf(call) - 1].hitCount++;
    }
  }
  const [endTime, timeDeltas] = [(samples.length + 1) * intervalUs, samples.map(() => intervalUs)];
  return JSON.stringify({
    nodes,
    startTime: 0,
    endTime,
    samples,
    timeDeltas,
  } satisfies Profiler.Profile);
}

const FORMATS = { '.cpuprofile': toCpuprofile, '.folded': toFolded, '.html': toFlameGraph };
const EXTENSIONS = Object.keys(FORMATS) as (keyof typeof FORMATS)[];

/** Refuses a bad path now, and not after a long run. Returns the function that writes the file. */
export function planOutput(path: string): (profile: CpuProfile) => void {
  const render = FORMATS[matchName('--out extension', extname(path), EXTENSIONS)];
  checkWritable(path);
  return (profile) => replaceFile(path, render(profile));
}
