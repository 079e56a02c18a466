import type { CpuProfile } from './profile.js';

const ms = (us: number): string => (us / 1000).toFixed(1);

function listIds(given: readonly number[]): string {
  const ids = [...new Set(given)].filter((id) => id > 0);
  return ids.length <= 2 ? ids.join(', ') : `${ids[0]} and ${ids.length - 1} more`;
}

/** Time by thread, and the functions with the most time of their own. Leading columns are numbers. */
export function summaryTables({ tree, tracks, settings }: CpuProfile, functionCount: number) {
  const share = (us: number) => `${((100 * us) / (tree.root.totalUs || 1)).toFixed(1)}%`;
  const threads = [...tracks].map(([{ totalUs, routine }, members]) => {
    const [pids, tids] = [members.map(({ pid }) => pid), members.map(({ tid }) => tid)];
    return [ms(totalUs), share(totalUs), routine.name, listIds(pids), listIds(tids)];
  });
  const headings = new Set([...tracks.keys()].map(({ routine }) => routine));
  const functions = tree
    .hottest()
    .filter((each) => each.selfUs > 0 && !headings.has(each))
    .slice(0, functionCount)
    .map((each) => [ms(each.selfUs), share(each.selfUs), ms(each.totalUs), each.name, each.place]);
  threads.unshift([settings.idle ? 'ms' : 'CPU ms', 'share', 'thread', 'pid', 'tid']);
  functions.unshift(['self ms', 'share', 'total ms', 'function', 'place']);
  return [
    { caption: 'Threads', rows: threads, numberColumns: 2 },
    { caption: 'Functions', rows: functions, numberColumns: 3 },
  ];
}
