// The top of the page: the headline table and the verdict.

import { type Content, html, type Markup } from '../../formats/html/markup.js';
import { tableOf } from '../../formats/html/table.js';
import { describeEffort } from './cell-notes.js';
import { headlineTable } from './cell-tables.js';
import { gridTable, nameCells } from './grid-table.js';
import { lineStyleOf } from './line-style.js';
import { type Ratio, topicsOf } from './standings.js';
import type { CellSummary } from './summary.js';
import { sweepFindings } from './sweep-verdict.js';
import type { Sweep } from './sweeps.js';
import {
  adviceOn,
  evidenceText,
  legendOf,
  NO_RIVAL,
  ratioOf,
  ratioText,
  winsOf,
} from './verdict.js';

export function swatch(summary: CellSummary, label: string): Markup {
  const { colour, dashed } = lineStyleOf(summary, label);
  return html`<i class="swatch${dashed && ' hollow'}" data-colour="${colour}"></i>`;
}

const paragraphs = (sentences: readonly string[]) => sentences.map((text) => html`<p>${text}</p>`);

function figureOf(figure: Ratio | undefined): Content {
  if (figure === undefined) return '-';
  const { standing } = figure;
  return html`<span class="${standing}"><b>${ratioText(figure)}</b> ${standing}</span> <small>${evidenceText(figure)}</small>`;
}

function ratioTable(summary: CellSummary): Content {
  if (summary.ratios.length === 0) return html`<p>No verdict: ${NO_RIVAL}</p>`;
  const topics = topicsOf(summary);
  const rows = Array.from(new Set(summary.ratios.map(({ label }) => label)), (label) => [
    label,
    ...topics.map(({ metric }) => figureOf(ratioOf(summary, label, metric))),
  ]);
  const table = {
    caption: legendOf(summary).replace(/^./, (letter) => letter.toUpperCase()),
    rows: [['collector', ...topics.map(({ name }) => name)], ...rows],
    isFigure: () => false,
  };
  return tableOf(table, (label) => swatch(summary, label));
}

export function cellVerdict(summary: CellSummary): Markup {
  return html`<p class="quiet">${summary.title}: ${describeEffort(summary)}</p>
<div class="verdict">${ratioTable(summary)}</div>${paragraphs([...winsOf(summary), ...adviceOn([summary])])}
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
  return html`<p class="quiet">${shared}</p>${sweeps.map((sweep) => sweepVerdict(sweep, shared))}
${paragraphs(adviceOn(summaries))}${tableOf(gridTable(summaries))}`;
}
