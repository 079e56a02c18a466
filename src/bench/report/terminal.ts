import { groupBy } from '../../base/group-by.js';
import { alignColumns, escapeControls } from '../../base/terminal-text.js';
import type { TextTable } from '../../formats/html/table.js';
import type { Results } from '../results/result.js';
import { backgroundNotes, caveatsOn, describeEffort, detailNotes } from './cell-notes.js';
import { costTable, detailTables, headlineTable } from './cell-tables.js';
import { gridTable, nameCells } from './grid-table.js';
import { describeMachineBriefly, runProblems } from './run-notes.js';
import { type CellSummary, summariseResults } from './summary.js';
import { sweepFindings } from './sweep-verdict.js';
import { findSweeps, type Sweep } from './sweeps.js';
import { adviceOn, clausesOf, legendOf, NO_RIVAL, winsOf } from './verdict.js';

export interface FormatOptions {
  /** Adds utilisation and each figure's own interval, and shows every cell of a grid in full. */
  readonly details?: boolean;
  /** Where to wrap a collector's line in the verdict. By default it is not wrapped. */
  readonly columns?: number;
}

type Paragraph = readonly string[];

const indent = (line: string) => `  ${line}`;

function tableLines({ caption, rows, isFigure }: TextTable): Paragraph {
  return rows[0].length > 1 ? [`${caption}:`, ...alignColumns(rows, isFigure).map(indent)] : [];
}

const WIDEST_NAME = 24;

/** Long names of cells get lines of their own, or the figures would not fit on the screen. */
function gridLines(table: TextTable): Paragraph {
  const names = table.rows.map(([name]) => name);
  if (names.every((name) => name.length <= WIDEST_NAME)) return tableLines(table);
  const [caption, ...lines] = tableLines({
    ...table,
    rows: table.rows.map((row) => row.with(0, '')),
  });
  return [caption, ...lines.flatMap((line, i) => (names[i] ? [indent(names[i]), line] : line))];
}

/** Wraps a line of the verdict, breaking only between clauses. */
function wrap(lead: string, clauses: readonly string[], columns: number): string[] {
  const lines = [lead];
  for (const [index, clause] of clauses.entries()) {
    const text = index < clauses.length - 1 ? ` ${clause},` : ` ${clause}`;
    const fits = index === 0 || lines[lines.length - 1].length + text.length <= columns;
    lines.push((fits ? lines.pop() : ' '.repeat(lead.length)) + text);
  }
  return lines;
}

function verdictLines(summary: CellSummary, lead: string, { columns }: FormatOptions): Paragraph {
  if (summary.ratios.length === 0) return [`${lead}: ${NO_RIVAL}`];
  const all = clausesOf(summary);
  const width = Math.max(...all.map(({ label }) => label.length)) + 1;
  return [
    `${lead}: ${legendOf(summary)}`,
    ...all.flatMap(({ label, clauses }) =>
      wrap(indent(`${label}:`.padEnd(width)), clauses, columns || Infinity),
    ),
    ...winsOf(summary),
  ];
}

/** The answer comes first, then the reasons to doubt it, then what lies behind it. */
function cellParagraphs(summary: CellSummary, problems: Paragraph, options: FormatOptions) {
  const { details } = options;
  return [
    [`${summary.title}: ${describeEffort(summary)}`],
    tableLines(headlineTable(summary)),
    [...verdictLines(summary, 'Verdict', options), ...adviceOn([summary])],
    problems,
    ...[costTable(summary), ...(details ? detailTables(summary) : [])].map(tableLines),
    [...caveatsOn(summary), ...backgroundNotes(summary), ...(details ? detailNotes(summary) : [])],
  ];
}

function sweepLines(sweep: Sweep): Paragraph {
  const lines = sweepFindings(sweep).flatMap((f) => [f.winner, ...f.crossovers.map(indent)]);
  const lead = `Verdict along ${sweep.dimension.name} (${sweep.constant}):`;
  return lines.length > 0 ? [lead, ...lines.map(indent)] : [`${lead} ${NO_RIVAL}`];
}

function gridParagraphs(summaries: CellSummary[], problems: Paragraph, options: FormatOptions) {
  const { shared, names } = nameCells(summaries);
  const sweeps = findSweeps(summaries);
  const swept = new Set(sweeps.flatMap(({ steps }) => steps.map(({ summary }) => summary)));
  const caveats = summaries.flatMap((summary, i) =>
    caveatsOn(summary).map((text) => ({ text, name: names[i] })),
  );
  return [
    shared ? [shared] : [],
    gridLines(gridTable(summaries)),
    ...sweeps.map(sweepLines),
    ...summaries.map((summary, i) =>
      swept.has(summary) ? [] : verdictLines(summary, `Verdict on ${names[i]}`, options),
    ),
    adviceOn(summaries),
    problems,
    ...(options.details
      ? summaries.flatMap((summary) => cellParagraphs(summary, [], options))
      : [
          groupBy(caveats, ({ text }) => text).map((group) =>
            group.length === summaries.length
              ? group[0].text
              : `${group.map(({ name }) => name).join('; ')}: ${group[0].text}`,
          ),
          ['--details shows each cell in full, with its intervals.'],
        ]),
  ];
}

/** The tables and verdicts that `forkmark bench` prints. */
export function formatResults(results: Results, options: FormatOptions = {}): string {
  const machine = describeMachineBriefly(results.machine);
  const summaries = summariseResults(results);
  const problems = runProblems(results, summaries);
  const body = (): Paragraph[] => {
    if (summaries.length > 1) return gridParagraphs(summaries, problems, options);
    if (summaries.length > 0) return cellParagraphs(summaries[0], problems, options);
    return [['No trial has finished.'], problems];
  };
  return [machine === '' ? [] : [`Machine: ${machine}`], ...body()]
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.map(escapeControls).join('\n')}\n`)
    .join('\n');
}
