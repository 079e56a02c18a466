import { type Chart, chartFigure } from '../../formats/html/chart.js';
import { type Content, html, type Markup } from '../../formats/html/markup.js';
import { renderPage } from '../../formats/html/page-shell.js';
import { tableOf } from '../../formats/html/table.js';
import { listed } from '../../formats/numbers.js';
import type { Results } from '../results/result.js';
import * as charts from './cell-charts.js';
import { backgroundNotes } from './cell-notes.js';
import { costTable, detailTables } from './cell-tables.js';
import { cellVerdict, gridVerdict, swatch } from './page-verdict.js';
import { describeMachineBriefly, failureLines, runWarnings } from './run-notes.js';
import { type CellSummary, isOfProgram, summariseResults } from './summary.js';
import { sweepCharts } from './sweep-charts.js';
import { findSweeps, type Sweep } from './sweeps.js';

/** A chart of single points says less than the table does. */
function figures(all: readonly Chart[]): Content {
  const drawn = all.flatMap((chart) => chartFigure(chart, 2) ?? []);
  return drawn.length > 0 && html`<div class="figures">${drawn}</div>`;
}

function numbersOf(summary: CellSummary): Markup {
  const tables = [costTable(summary), ...detailTables(summary)];
  const notes = backgroundNotes(summary);
  return html`${tables.map((table) => tableOf(table, (label) => swatch(summary, label)))}
${notes.map((note) => html`<p class="quiet">${note}</p>`)}`;
}

const CYCLE_NOTE = html`<p class="quiet">The last cycle of each collector's median trial. Work done is against the undisturbed rate.</p>`;

/** The page's script shows only the parts that are about the chosen cell. */
function sectionsOf(summaries: readonly CellSummary[], sweeps: readonly Sweep[]): Content {
  const section = (id: string, heading: string, parts: [readonly CellSummary[], Content][]) => {
    const filled = parts.filter(([, content]) => content);
    const about = (cells: readonly CellSummary[]) =>
      cells.map((c) => summaries.indexOf(c)).join(' ');
    const body = filled.map(
      ([cells, part]) => html`<div data-cells="${about(cells)}">${part}</div>`,
    );
    const cells = about(filled.flatMap(([each]) => each));
    return (
      body.length > 0 &&
      html`<section id="${id}" data-cells="${cells}"><h2>${heading}</h2>${body}</section>`
    );
  };
  const perCell = (
    id: string,
    heading: string,
    render: (summary: CellSummary) => Content,
    cells = summaries,
  ) =>
    section(
      id,
      heading,
      cells.map((summary) => [[summary], render(summary)]),
    );
  const workloads = summaries.filter((summary) => !isOfProgram(summary));
  const timelines = (summary: CellSummary) => {
    const drawn = figures(charts.cycleCharts(summary));
    return drawn && [CYCLE_NOTE, drawn];
  };
  return [
    section(
      'sweeps',
      'The sweep',
      sweeps.map((sweep) => [
        sweep.steps.map(({ summary }) => summary),
        figures(sweepCharts(sweep)),
      ]),
    ),
    summaries.length > 1 && perCell('chosen', 'The chosen experiment', cellVerdict),
    perCell(
      'latency',
      'Latency and utilisation',
      (s) => figures([...charts.latencyCharts(s), charts.utilisationChart(s)]),
      workloads,
    ),
    perCell(
      'clients',
      'What the clients saw',
      (s) => figures(charts.latencyCharts(s)),
      summaries.filter(({ cell }) => cell.load),
    ),
    perCell('cycle', 'Timeline of a cycle', timelines, workloads),
    perCell(
      'pauses',
      'Pauses',
      (s) => figures([charts.cyclePauseChart(s)]),
      summaries.filter(isOfProgram),
    ),
    perCell('memory', 'Memory', (s) => figures([charts.memoryChart(s)])),
    perCell('numbers', 'The numbers', numbersOf),
  ];
}

function verdictOf(summaries: readonly CellSummary[], sweeps: readonly Sweep[]): Markup {
  if (summaries.length === 0) return html`<p>No trial has finished.</p>`;
  const verdict = summaries.length > 1 ? gridVerdict(summaries, sweeps) : cellVerdict(summaries[0]);
  return html`<section id="verdict"><h2>Verdict</h2>${verdict}</section>`;
}

function chooser(summaries: readonly CellSummary[]): Content {
  if (summaries.length < 2) return null;
  const options = summaries.map(({ title }, i) => html`<option value="${i}">${title}</option>`);
  return html`<nav><label for="cell">Experiment</label><select id="cell">${options}</select></nav>`;
}

function provenance({ machine, command, startedAt }: Results): Markup {
  const version = machine.forkmark && `forkmark ${machine.forkmark}`;
  return html`<section id="machine"><h2>Machine and command</h2>
<p>${describeMachineBriefly(machine)}</p>${command && html`<pre>${command}</pre>`}
<p class="quiet">${[version, startedAt].filter(Boolean).join(', ')}</p></section>`;
}

/** The page that `--html` writes: one offline file. */
export function formatHtml(results: Results): string {
  const summaries = summariseResults(results);
  const workloads = listed([...new Set(summaries.map(({ cell }) => cell.workload))]);
  const title = workloads === '' ? 'forkmark' : `forkmark: collectors compared on ${workloads}`;
  const sweeps = findSweeps(summaries, results.parameterUnits);
  const problems = [...runWarnings(results, summaries), ...failureLines(results)].map(
    (problem) => html`<li>${problem}</li>`,
  );
  return renderPage(
    title,
    html`<h1>${title}</h1>${problems.length > 0 && html`<ul class="problems">${problems}</ul>`}
${verdictOf(summaries, sweeps)}${chooser(summaries)}${sectionsOf(summaries, sweeps)}
${provenance(results)}`,
  );
}
