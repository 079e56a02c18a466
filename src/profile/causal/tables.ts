// The words and numbers that the terminal and the page share.
import { alignColumns, escapeControls } from '../../base/terminal-text.js';
import type { TextTable } from '../../formats/html/table.js';
import type { Gain } from './estimate.js';
import { WHOLE_RUN } from './protocol.js';
import type { Ranking } from './ranking.js';

export const LEGEND =
  'Each figure is the share of that time which would be saved, with its 95% confidence interval.';

const points = (fraction: number): string => (Math.round(fraction * 1000) / 10 + 0).toFixed(1);

export function formatGain(gain: Gain | undefined): string {
  if (gain === undefined) return '';
  return `${points(gain.value)}% ±${gain.margin === null ? '?' : points(gain.margin)}`;
}

function measureOf({ point, kind }: Ranking): string {
  if (kind === 'latency') return `Latency of '${point}'`;
  return point === WHOLE_RUN ? 'Time of the whole run' : `Time per '${point}'`;
}

function verdictOf({ value, margin }: Gain): string {
  if (margin === null) return 'unknown';
  if (Math.abs(value) <= margin) return 'no clear effect';
  return value > 0 ? 'gain' : 'loss';
}

export function rankingTable(ranking: Ranking): TextTable {
  const { percents, curves } = ranking;
  const means = percents.length > 1;
  const headings = percents.map((percent) => `${percent}% faster`);
  const rows = curves.map(({ label, gains, meanGain }) => [
    label,
    ...percents.map((percent) => formatGain(gains.get(percent))),
    ...(means ? [formatGain(meanGain)] : []),
    verdictOf(meanGain),
  ]);
  return {
    caption: measureOf(ranking),
    rows: [['if this were', ...headings, ...(means ? ['mean'] : []), ''], ...rows],
  };
}

/** Empty if there is no ranking. */
export function formatRankings(rankings: readonly Ranking[]): string {
  const tables = rankings
    .map(rankingTable)
    .map(
      ({ caption, rows }) => `${[escapeControls(caption), ...alignColumns(rows)].join('\n')}\n\n`,
    );
  return tables.length > 0 ? `${tables.join('')}${LEGEND}\n` : '';
}
