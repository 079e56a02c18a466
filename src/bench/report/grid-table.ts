// Every cell of a grid in one table.

import type { TextTable } from '../../formats/html/table.js';
import { listTraits, traitsOf } from '../results/cell.js';
import { describeTrials } from './cell-notes.js';
import { limitText } from './cell-tables.js';
import type { ContestantSummary } from './contestant-summary.js';
import { METRICS } from './metrics.js';
import { topicsOf } from './standings.js';
import type { CellSummary } from './summary.js';
import { describeReference } from './sweeps.js';
import { ratioOf, ratioText } from './verdict.js';

/** Names the traits that all cells share, and for each cell those that set it apart. */
export function nameCells(summaries: readonly CellSummary[]) {
  const traits = summaries.map(({ cell }) => traitsOf(cell));
  const shared = traits[0].filter((trait) => traits.every((each) => each.includes(trait)));
  return {
    shared: listTraits(shared),
    names: traits.map((own) => own.filter((trait) => !shared.includes(trait)).join(', ')),
  };
}

const MARKS = { better: '', worse: '', tie: ' =', inconclusive: ' ?' };

/** A median, and its ratio to the reference's. */
function figureCells(summary: CellSummary, contestant: ContestantSummary, title: string) {
  const metric = topicsOf(summary).find((topic) => topic.title === title)?.metric;
  const figure = metric && contestant[metric];
  if (!figure) return ['-', ''];
  const ratio = ratioOf(summary, contestant.label, metric);
  return [
    METRICS[metric].format(figure.median),
    ratio ? ratioText(ratio) + MARKS[ratio.standing] : '',
  ];
}

export function gridTable(summaries: readonly CellSummary[]): TextTable {
  const { names } = nameCells(summaries);
  const titles = [...new Set(summaries.flatMap(topicsOf).map(({ title }) => title))];
  const withLimits = summaries.some(({ cell }) => cell.search === 'equal-memory');
  const headings = titles.flatMap((title) => [title, '']);
  const rows = summaries.flatMap((summary, index) =>
    summary.contestants.map((contestant, place) => [
      place === 0 ? names[index] : '',
      contestant.label,
      ...titles.flatMap((title) => figureCells(summary, contestant, title)),
      ...(withLimits ? [limitText(contestant)] : []),
    ]),
  );
  const key = summaries.some(({ ratios }) => ratios.length > 0)
    ? `, each with its ratio to ${describeReference(summaries)} (= a tie, ? inconclusive)`
    : '';
  return {
    caption: `Medians of ${describeTrials(summaries.flatMap((s) => s.contestants))}${key}`,
    rows: [['', 'collector', ...headings, ...(withLimits ? ['limit'] : [])], ...rows],
    // A row has two names, and then each figure is followed by its ratio.
    isFigure: (column) => column > 1 && column % 2 === 0,
  };
}
