import { relative } from 'node:path';
import { formatSize, parseSize } from '../../base/sizes.js';
import { shellQuoted } from '../../formats/command-line.js';
import { formatShare } from '../results/cell.js';
import { isFile } from '../trial/user-module.js';
import type { GridPoint } from './grid.js';
import type { Pace, Settings } from './options.js';
import { spellList } from './typed-values.js';

function exactSize(bytes: number): string {
  const short = formatSize(bytes).replace(' ', '');
  return parseSize(short) === bytes ? short : String(bytes);
}

const spell = ({ rate, rateShare }: Pace) => (rateShare ? formatShare(rateShare) : (rate ?? 'max'));

/** The command line that repeats a run, whether it came from the library or not. */
export function commandFor(settings: Settings, points: readonly GridPoint[]): string {
  const { sources, paces, operations, markThreads, limits, shard } = settings;
  const fullest = points.reduce((a, b) => (b.contestants.length > a.contestants.length ? b : a));
  const options: (readonly [string, unknown])[] = [
    ['workload', sources.map((source) => (isFile(source) ? relative('.', source) : source))],
    ['collectors', fullest.contestants.map(({ spelling }) => spelling)],
    ['live', settings.liveSizes?.map(exactSize)],
    limits ? ['limit', limits.map(exactSize)] : ['heap-factor', settings.heapFactors],
    ['rate', settings.underLoad ? null : paces.map(spell)],
    ...settings.parameters.map(
      ([name, values]) => ['param', `${name}=${spellList(values)}`] as const,
    ),
    operations === null ? ['cycles', settings.cycles] : ['operations', operations],
    ['trials', settings.trials],
    ['seed', settings.seeds],
    ['mark-threads', markThreads.some((count) => count > 1) ? markThreads : null],
    ['shard', shard && `${shard.index}/${shard.count}`],
  ];
  const words = options.flatMap(([name, value]) =>
    value == null ? [] : [`--${name}`, shellQuoted(spellList([value].flat()))],
  );
  const switches = [settings.search, settings.verify && 'verify'].filter(Boolean);
  return ['forkmark bench', ...words, ...switches.map((name) => `--${name}`)].join(' ');
}
