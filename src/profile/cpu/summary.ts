import { frameKey, nameOf, placeOf } from './call-tree.js';
import { hottestFunctions } from './hottest.js';
import type { CpuProfile } from './profile.js';

export interface SummaryTable {
  readonly caption: string;
  /** The first row is the header. */
  readonly rows: string[][];
  /** How many of the leading columns hold numbers. */
  readonly numberColumns: number;
}

const ms = (us: number): string => (us / 1000).toFixed(1);

function listIds(ids: readonly number[]): string {
  return ids.length <= 2 ? ids.join(', ') : `${ids[0]} and ${ids.length - 1} more`;
}

/** Time by thread, and the `functionCount` functions with the most time of their own. */
export function summaryTables(profile: CpuProfile, functionCount: number): SummaryTable[] {
  const share = (us: number) => `${((100 * us) / (profile.tree.root.totalUs || 1)).toFixed(1)}%`;
  const threads = profile.tracks.map(({ call, pids, tids }) => [
    ms(call.totalUs),
    share(call.totalUs),
    call.frame.functionName,
    listIds(pids),
    listIds(tids),
  ]);
  const threadKeys = new Set(profile.tracks.map(({ call }) => frameKey(call.frame)));
  const functions = hottestFunctions(profile)
    .filter((fn) => fn.selfUs > 0 && !threadKeys.has(frameKey(fn)))
    .slice(0, functionCount)
    .map((fn) => [ms(fn.selfUs), share(fn.selfUs), ms(fn.totalUs), nameOf(fn), placeOf(fn)]);
  const unit = profile.settings.idle ? 'ms' : 'CPU ms';
  return [
    {
      caption: 'Threads',
      rows: [[unit, 'share', 'thread', 'pid', 'tid'], ...threads],
      numberColumns: 2,
    },
    {
      caption: 'Functions',
      rows: [['self ms', 'share', 'total ms', 'function', 'place'], ...functions],
      numberColumns: 3,
    },
  ];
}
