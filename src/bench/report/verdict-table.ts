// The verdict as a table, which the terminal and the page both lay out.
import { groupBy } from '../../base/group-by.js';
import { alignColumns, escapeControls } from '../../base/terminal-text.js';
import { formatFactor } from '../../formats/numbers.js';
import type { ContestantSummary } from './contestant-summary.js';
import { METRICS, type MetricName } from './metrics.js';
import { type Ratio, ratioOf, type Standings, topicsOf } from './standings.js';

export const VERDICT_COLUMNS = 100;

/** Writes a ratio in the report's one notation: `90× better` or `1.32× worse`. */
export function ratioText({ metric, ratio }: Ratio, value = ratio): string {
  const isBetter = value > 1 === Boolean(METRICS[metric].higherIsBetter);
  const factor = formatFactor(Math.max(value, 1 / value));
  return factor === formatFactor(1) ? 'same' : `${factor} ${isBetter ? 'better' : 'worse'}`;
}

function standingText(figure: Ratio): string {
  if (figure.standing === 'tie') return 'same';
  return ratioText(figure) + (figure.standing === 'inconclusive' ? '?' : '');
}

/** Writes a ratio's interval, such as `70×–120× better`. Single trials have none. */
export function evidenceText(figure: Ratio): string {
  const { interval, gap } = figure;
  if (interval === null) return '';
  if (gap !== null) return `at least ${ratioText(figure, gap)}`;
  const ends = figure.ratio > 1 ? interval : interval.toReversed();
  const [[near, nearWord], [far, farWord]] = ends.map((end) => ratioText(figure, end).split(' '));
  if (nearWord === farWord) return near === far ? ratioText(figure) : `${near}–${far} ${farWord}`;
  const bestFirst = METRICS[figure.metric].higherIsBetter ? interval.toReversed() : interval;
  return bestFirst.map((end) => ratioText(figure, end)).join(' to ');
}

export interface VerdictFigure {
  readonly text: string;
  readonly ratio?: Ratio;
}

export interface VerdictRow {
  readonly label: string;
  readonly figures: readonly VerdictFigure[];
}

function figureOf(standings: Standings, own: ContestantSummary, metric: MetricName): VerdictFigure {
  const ratio = ratioOf(standings, own.label, metric);
  if (ratio) return { text: standingText(ratio), ratio };
  const median = own[metric]?.median;
  if (median === undefined) {
    return { text: own.fellBehind && METRICS[metric].isLatency ? 'cannot keep up' : '-' };
  }
  const neverPaused = metric === 'longestPauseMs' && median === 0;
  return { text: neverPaused ? 'no cycle' : METRICS[metric].format(median) };
}

/** Each reference gives its medians, and is followed by those that are held against it. */
export function verdictRows(standings: Standings): VerdictRow[] {
  const { contestants, against } = standings;
  const topics = topicsOf(standings);
  const referenceOf = ({ label }: ContestantSummary) => against.get(label) ?? label;
  const rowOf = (own: ContestantSummary, ratios: Standings['ratios']): VerdictRow => ({
    label: own.label,
    figures: topics.map(({ metric }) => figureOf({ ...standings, ratios }, own, metric)),
  });
  return groupBy(contestants, referenceOf).flatMap((group) => {
    const reference = contestants.find(({ label }) => label === referenceOf(group[0]));
    const others = group.filter((own) => own !== reference);
    const rows = others.map((own) => rowOf(own, standings.ratios));
    return reference ? [rowOf(reference, []), ...rows] : rows;
  });
}

/** Says how to read the tables of these cells. It is empty if they hold no ratio. */
export function legendOf(cells: readonly Standings[]): string {
  const ratios = cells.flatMap((cell) => cell.ratios);
  const references = [...new Set(ratios.map(({ reference }) => reference))];
  if (references.length === 0) return '';
  const whom = references.length === 1 ? references[0] : 'the medians above them';
  const doubt = ratios.some(({ standing }) => standing === 'inconclusive');
  return `Ratios are to ${whom}${doubt ? '; ? is inconclusive' : ''}.`;
}

/** Lays out cells that have the same topics as one table. A cell's name is a line above its rows. */
export function verdictLines(
  cells: readonly { readonly name: string; readonly standings: Standings }[],
): string[] {
  const headings = ['collector', ...topicsOf(cells[0].standings).map(({ name }) => name)];
  const body = cells.flatMap(({ name, standings }) =>
    verdictRows(standings).map(({ label, figures }, place) => ({
      above: place === 0 && name ? [`${name}:`] : [],
      row: [escapeControls(name ? `  ${label}` : label), ...figures.map(({ text }) => text)],
    })),
  );
  const all = [{ above: [], row: headings }, ...body];
  const layOut = (rows: string[][]) => alignColumns(rows, () => false);
  const figuresWidth = Math.max(
    ...layOut(all.map(({ row }) => row.with(0, ''))).map((l) => l.length),
  );
  // A label that would push its figures off the screen gets a line of its own.
  const fits = (label: string) => label.length <= Math.max(9, VERDICT_COLUMNS - figuresWidth);
  const lines = layOut(all.map(({ row }) => (fits(row[0]) ? row : row.with(0, ''))));
  return all.flatMap(({ above, row }, i) => [
    ...above,
    ...(fits(row[0]) ? [] : [row[0]]),
    lines[i],
  ]);
}
