import { type Call, type Frame, frameKey, nameOf, placeOf } from './call-tree.js';
import type { CpuProfile } from './profile.js';

/** Every frame over all threads, by falling self time. A recursive one counts once in `totalUs`. */
export function hottestFunctions({ tree }: CpuProfile) {
  const functions = new Map<string, Frame & { selfUs: number; totalUs: number }>();
  const onStack = new Set<string>();
  const visit = (call: Call): void => {
    const key = frameKey(call.frame);
    const times = functions.get(key) ?? { ...call.frame, selfUs: 0, totalUs: 0 };
    functions.set(key, times);
    const outermost = !onStack.has(key);
    times.selfUs += call.selfUs;
    if (outermost) times.totalUs += call.totalUs;
    onStack.add(key);
    call.children.forEach(visit);
    if (outermost) onStack.delete(key);
  };
  tree.root.children.forEach(visit);
  return [...functions.values()].sort((a, b) => b.selfUs - a.selfUs);
}

const ms = (us: number): string => (us / 1000).toFixed(1);

function listIds(given: readonly number[]): string {
  const ids = [...new Set(given)].filter((id) => id > 0);
  return ids.length <= 2 ? ids.join(', ') : `${ids[0]} and ${ids.length - 1} more`;
}

/** Time by thread, and the functions with the most time of their own. Leading columns are numbers. */
export function summaryTables(profile: CpuProfile, functionCount: number) {
  const share = (us: number) => `${((100 * us) / (profile.tree.root.totalUs || 1)).toFixed(1)}%`;
  const threads = [...profile.tracks].map(([{ totalUs, frame }, members]) => [
    ...[ms(totalUs), share(totalUs), frame.functionName],
    ...[members.map(({ pid }) => pid), members.map(({ tid }) => tid)].map(listIds),
  ]);
  const threadKeys = new Set([...profile.tracks.keys()].map(({ frame }) => frameKey(frame)));
  const functions = hottestFunctions(profile)
    .filter((fn) => fn.selfUs > 0 && !threadKeys.has(frameKey(fn)))
    .slice(0, functionCount)
    .map((fn) => [ms(fn.selfUs), share(fn.selfUs), ms(fn.totalUs), nameOf(fn), placeOf(fn)]);
  threads.unshift([profile.settings.idle ? 'ms' : 'CPU ms', 'share', 'thread', 'pid', 'tid']);
  functions.unshift(['self ms', 'share', 'total ms', 'function', 'place']);
  return [
    { caption: 'Threads', rows: threads, numberColumns: 2 },
    { caption: 'Functions', rows: functions, numberColumns: 3 },
  ];
}
