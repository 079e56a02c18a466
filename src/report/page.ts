import type { Results } from '../experiment/result.js';
import {
  cycleCharts,
  cyclePauseChart,
  latencyCharts,
  memoryChart,
  utilisationChart,
} from './cell-charts.js';
import { cellNotes, describeEffort } from './cell-notes.js';
import { cellTables, type TextTable } from './cell-tables.js';
import { type Chart, chartFigure } from './chart.js';
import { inkOf } from './ink.js';
import { type Content, html, type Markup } from './markup.js';
import { listed } from './numbers.js';
import { renderPage } from './page-shell.js';
import { describeMachineBriefly, runProblems } from './run-notes.js';
import { type CellSummary, isOfProgram, summariseResults } from './summary.js';
import { crossoverCharts, pauseChart } from './sweep-charts.js';
import { crossovers, findSweeps, LIVE_SIZE, type Sweep, sweepsAlong } from './sweeps.js';
import { findings } from './verdict.js';

const swatch = (summary: CellSummary, label: string) => {
  const { colour, dashed } = inkOf(summary, label);
  return html`<i class="swatch${dashed && ' hollow'}" data-colour="${colour}"></i>`;
};

function figures(charts: readonly Chart[]): Markup {
  const drawn = charts.flatMap((chart) => chartFigure(chart) ?? []);
  return drawn.length > 0
    ? html`<div class="figures">${drawn}</div>`
    : html`<p class="quiet">These results hold nothing to draw here.</p>`;
}

export function tableOf({ caption, rows }: TextTable, decorate: (name: string) => Content): Markup {
  const [headings, ...body] = rows;
  return html`<h3>${caption}</h3><div class="scroll" tabindex="0"><table>
<thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
<tbody>${body.map(
    ([name, ...cells]) =>
      html`<tr><th scope="row">${decorate(name)}${name}</th>${cells.map((text) => html`<td>${text}</td>`)}</tr>`,
  )}</tbody></table></div>`;
}

function verdictOf(summary: CellSummary): Markup {
  const cards = findings(summary).map(
    ({ topic, winners, outcome, detail }) =>
      html`<li><h3>${topic}</h3><p class="outcome">${outcome}</p><p>${winners.map((label) => swatch(summary, label))}</p><p class="quiet">${detail}</p></li>`,
  );
  return html`<p class="quiet">${summary.title}: ${describeEffort(summary)}</p>
<p class="verdict">${summary.verdict}</p><ul class="cards">${cards}</ul>`;
}

/** Every cell's winners at a glance. */
function overviewOf(summaries: readonly CellSummary[]): Content {
  const contested = summaries.filter((summary) => findings(summary).length > 0);
  if (contested.length < 2) return null;
  const all = contested.map(findings);
  const topics = all.reduce((a, b) => (b.length > a.length ? b : a)).map(({ topic }) => topic);
  const headings = ['experiment', ...topics];
  const rows = contested.map(({ title }, index) => [
    title,
    ...topics.map((topic) => all[index].find((each) => each.topic === topic)?.outcome ?? '-'),
  ]);
  const table = { caption: 'The whole grid', rows: [headings, ...rows] };
  return html`<div class="words">${tableOf(table, () => null)}</div>`;
}

function numbersOf(summary: CellSummary): Markup {
  const tables = cellTables(summary).map((t) => tableOf(t, (label) => swatch(summary, label)));
  return html`${tables}${cellNotes(summary).map((note) => html`<p class="quiet">${note}</p>`)}`;
}

function crossoverOf(sweep: Sweep): Markup {
  const sentences = crossovers(sweep);
  const said = sentences.length > 0 ? sentences : ['No standing changes along this sweep.'];
  return html`<p>Along <b>${sweep.dimension.name}</b> (${sweep.constant}):</p>
<ul>${said.map((sentence) => html`<li>${sentence}</li>`)}</ul>${figures(crossoverCharts(sweep))}`;
}

const NO_SWEEP = html`<p class="quiet">Nothing was swept in this run. To find where a collector stops winning, give a list:
<code>--heap-factor 1.5,2.5,4</code>, or <code>--workload graph --param writes=0,8,64</code>.</p>`;

function sectionsOf(summaries: readonly CellSummary[], sweeps: readonly Sweep[]): Markup {
  // The page's script shows only the parts that are about the chosen cell.
  const about = (cells: readonly CellSummary[], content: Content) =>
    html`<div data-cells="${cells.map((cell) => summaries.indexOf(cell)).join(' ')}">${content}</div>`;
  const perCell = (render: (summary: CellSummary) => Content, cells = summaries) =>
    cells.map((summary) => about([summary], render(summary)));
  const perSweep = (sweeps: readonly Sweep[], render: (sweep: Sweep) => Content) =>
    sweeps.map((sweep) =>
      about(
        sweep.steps.map(({ summary }) => summary),
        render(sweep),
      ),
    );
  const swept = new Set(sweeps.flatMap(({ steps }) => steps.map(({ summary }) => summary)));
  const programs = summaries.filter(isOfProgram);
  const workloads = summaries.filter((summary) => !isOfProgram(summary));
  const unswept = workloads.filter((summary) => !swept.has(summary));

  const ofWorkloads = html`<section id="latency"><h2>Latency and utilisation</h2>${perCell((s) => figures([...latencyCharts(s), utilisationChart(s)]), workloads)}</section>
<section id="scaling"><h2>Scaling</h2>${perSweep(sweepsAlong(LIVE_SIZE, workloads), (s) => figures([pauseChart(s)]))}</section>
<section id="crossover"><h2>The crossover</h2>${perSweep(sweeps, crossoverOf)}${unswept.length > 0 && about(unswept, NO_SWEEP)}</section>
<section id="cycle"><h2>Timeline of a cycle</h2>
<p class="quiet">The last cycle of each collector's median trial. Work done is against the undisturbed rate.</p>
${perCell((s) => figures(cycleCharts(s)), workloads)}</section>`;
  const ofPrograms = html`<section id="pauses"><h2>Pauses</h2>${perCell((s) => figures([cyclePauseChart(s)]), programs)}</section>`;

  return html`<section id="verdict"><h2>Verdict</h2>${perCell(verdictOf)}${overviewOf(summaries)}</section>
${workloads.length > 0 && ofWorkloads}${programs.length > 0 && ofPrograms}
<section id="memory"><h2>Memory</h2>${perCell((s) => figures([memoryChart(s)]))}</section>
<section id="numbers"><h2>The numbers</h2>${perCell(numbersOf)}</section>`;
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
  const problems = runProblems(results).map((problem) => html`<li>${problem}</li>`);
  return renderPage(
    title,
    html`<h1>${title}</h1>${problems.length > 0 && html`<ul class="problems">${problems}</ul>`}
${chooser(summaries)}${summaries.length > 0 ? sectionsOf(summaries, sweeps) : html`<p>No trial has finished.</p>`}
${provenance(results)}`,
  );
}
