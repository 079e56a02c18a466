import type { Profiler } from 'node:inspector';
import type { CpuProfile } from './profile.js';

/**
 * The format of Chrome DevTools. It has room for one thread, so the threads lie end to end. Some
 * readers count samples and others add up time deltas: equal samples make them agree.
 */
export function toCpuprofile({ tree, settings: { intervalUs } }: CpuProfile): string {
  const calls = tree.root.descendants();
  const ids = new Map(calls.map((call, index) => [call, index + 1]));
  const nodes = calls.map((call, index) => ({
    id: index + 1,
    callFrame: call.frame,
    hitCount: 0,
    children: [...call.children.values()].map((child) => ids.get(child) as number),
  }));

  const samples: number[] = [];
  let chargedUs = 0;
  for (const [index, call] of tree.charged.entries()) {
    const node = nodes[(ids.get(call) as number) - 1];
    chargedUs += tree.chargesUs[index];
    while (samples.length < Math.round(chargedUs / intervalUs)) {
      samples.push(node.id);
      node.hitCount++;
    }
  }
  return JSON.stringify({
    nodes,
    startTime: 0,
    endTime: (samples.length + 1) * intervalUs,
    samples,
    timeDeltas: samples.map(() => intervalUs),
  } satisfies Profiler.Profile);
}
