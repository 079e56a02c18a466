// The top of the page: the headline table and the verdict.

import { type Content, html, type Markup } from '../../formats/html/markup.js';
import { tableOf } from '../../formats/html/table.js';
import { caveatsOn, describeEffort } from './cell-notes.js';
import { headlineTable } from './cell-tables.js';
import { nameCells, tablesOf } from './grid-table.js';
import { lineStyleOf } from './line-style.js';
import { topicsOf } from './standings.js';
import type { CellSummary } from './summary.js';
import { sweepFindings, sweepSentence } from './sweep-verdict.js';
import type { Sweep } from './sweeps.js';
import { adviceOn, bestOf } from './verdict.js';
import { evidenceText, legendOf, type VerdictFigure, verdictRows } from './verdict-table.js';

export function swatch(summary: CellSummary, label: string): Markup {
  const { colour, dashed } = lineStyleOf(summary, label);
  return html`<i class="swatch${dashed && ' hollow'}" data-colour="${colour}"></i>`;
}

const paragraphs = (sentences: readonly string[]) => sentences.map((text) => html`<p>${text}</p>`);

function figureOf({ text, ratio }: VerdictFigure, withInterval: boolean): Content {
  if (ratio === undefined) return text;
  const interval = withInterval && evidenceText(ratio);
  return html`<b class="${ratio.standing}">${text}</b>${interval && html`<small>${interval}</small>`}`;
}

/** A grid's table names its cells in a first column, and leaves the intervals to each cell's own. */
function verdictTable(cells: readonly { name: string; standings: CellSummary }[]): Markup {
  const isGrid = cells.some(({ name }) => name !== '');
  const rows = cells.flatMap(({ name, standings }) =>
    verdictRows(standings).map(({ label, figures }, place) => [
      ...(isGrid ? [place === 0 ? name : ''] : []),
      html`${swatch(standings, label)}${label}`,
      ...figures.map((figure) => figureOf(figure, !isGrid)),
    ]),
  );
  const all = cells.map(({ standings }) => standings);
  const hasIntervals = !isGrid && all[0].ratios.some(({ interval }) => interval);
  const headings = [
    ...(isGrid ? [''] : []),
    'collector',
    ...topicsOf(all[0]).map(({ name }) => name),
  ];
  const caption =
    (legendOf(all) || 'Medians') + (hasIntervals ? ' Below each is its 95% interval.' : '');
  return html`<div class="verdict">${tableOf({ caption, rows: [headings, ...rows], isFigure: () => false })}</div>`;
}

export function cellVerdict(summary: CellSummary): Markup {
  return html`<p class="quiet">${summary.title}: ${describeEffort(summary)}</p>
<p class="lead">In short: ${bestOf([summary])}.</p>${verdictTable([{ name: '', standings: summary }])}
${paragraphs([...caveatsOn(summary), ...adviceOn([summary])])}
${tableOf(headlineTable(summary), (label) => swatch(summary, label))}`;
}

function sweepVerdict(sweep: Sweep, shared: string): Content {
  const items = sweepFindings(sweep).map(
    ({ winner, crossovers }) =>
      html`<li>${winner}${crossovers.map((text) => html`<p class="quiet">${text}</p>`)}</li>`,
  );
  return (
    items.length > 0 &&
    html`<h3>Along ${sweep.dimension.name}${sweep.constant !== shared && ` (${sweep.constant})`}</h3><ul>${items}</ul>`
  );
}

export function gridVerdict(summaries: readonly CellSummary[], sweeps: readonly Sweep[]): Markup {
  const { shared } = nameCells(summaries);
  return html`<p class="quiet">${shared}</p><p class="lead">In short: ${sweepSentence(summaries, sweeps)}</p>
${tablesOf(summaries).map(verdictTable)}${sweeps.map((sweep) => sweepVerdict(sweep, shared))}
${paragraphs(adviceOn(summaries))}`;
}
