import { groupBy } from '../../base/group-by.js';
import { alignColumns, escapeControls } from '../../base/terminal-text.js';
import type { TextTable } from '../../formats/html/table.js';
import type { Results } from '../results/result.js';
import { backgroundNotes, caveatsOn, describeEffort, describeTrials } from './cell-notes.js';
import { costTable, detailTables, headlineTable } from './cell-tables.js';
import { nameCells, tablesOf } from './grid-table.js';
import { describeMachineBriefly, failureLines, runWarnings } from './run-notes.js';
import { type CellSummary, summariseResults } from './summary.js';
import { sweepFindings, sweepSentence } from './sweep-verdict.js';
import { findSweeps, type Sweep } from './sweeps.js';
import { adviceOn } from './verdict.js';
import { evidenceText, legendOf, VERDICT_COLUMNS, verdictLines } from './verdict-table.js';

export interface FormatOptions {
  /** Adds each cell's medians, intervals and costs, and who wins at each step of a sweep. */
  readonly details?: boolean;
  /** Where to wrap sentences. The default is 100, which the verdict's table fits too. */
  readonly columns?: number;
}

type Paragraph = readonly string[];
type Wrap = (sentences: readonly string[]) => Paragraph;

const indent = (line: string) => `  ${line}`;

function wrap(sentence: string, columns: number): string[] {
  const [first, ...words] = escapeControls(sentence).split(/(?<=\S) (?=\S)/);
  const lines = [first];
  for (const word of words) {
    const fits = lines[lines.length - 1].length + 1 + word.length <= columns;
    lines.push(fits ? `${lines.pop()} ${word}` : indent(word));
  }
  return lines;
}

/** A table that is too wide goes on below, with its first column again. */
function foldedLines(rows: TextTable['rows'], isFigure: TextTable['isFigure']): string[] {
  const upTo = (end: number) =>
    alignColumns(
      rows.map((row) => row.slice(0, end)),
      isFigure,
    ).map(indent);
  let end = rows[0].length;
  while (end > 2 && upTo(end).some((line) => line.length > VERDICT_COLUMNS)) end--;
  const rest = rows.map((row) => [row[0], ...row.slice(end)]);
  return [...upTo(end), ...(end < rows[0].length ? foldedLines(rest, isFigure) : [])];
}

function tableLines({ caption, rows, isFigure }: TextTable): Paragraph {
  return rows[0].length > 1 ? [`${caption}:`, ...foldedLines(rows, isFigure)] : [];
}

/** A caveat that holds for some cells of a grid names them. */
function caveatsOnAll(summaries: readonly CellSummary[]): string[] {
  const { names } = nameCells(summaries);
  const caveats = summaries.flatMap((summary, i) =>
    caveatsOn(summary).map((text) => ({ text, name: names[i] })),
  );
  return groupBy(caveats, ({ text }) => text).map((group) =>
    group.length === summaries.length
      ? group[0].text
      : `${group.map(({ name }) => name).join('; ')}: ${group[0].text}`,
  );
}

function headingOf(summaries: readonly CellSummary[]): string {
  if (summaries.length === 1) return `${summaries[0].title}: ${describeEffort(summaries[0])}.`;
  const { shared } = nameCells(summaries);
  const trials = describeTrials(summaries.flatMap(({ contestants }) => contestants));
  return `${shared && `${shared}: `}${trials} each.`;
}

function ratioIntervals({ ratios }: CellSummary): TextTable {
  const rows = ratios
    .filter(({ interval }) => interval)
    .map((ratio) => [ratio.label, ratio.reference, ratio.topic, evidenceText(ratio)]);
  return {
    caption: '95% confidence intervals of the ratios',
    rows: rows.length > 0 ? [['collector', 'against', 'figure', 'interval'], ...rows] : [[]],
    isFigure: () => false,
  };
}

function cellDetails(summary: CellSummary, wrapped: Wrap): Paragraph[] {
  const tables = [headlineTable, ratioIntervals, costTable].map((table) => table(summary));
  return [
    ...[...tables, ...detailTables(summary)].map(tableLines),
    wrapped(backgroundNotes(summary)),
  ];
}

function sweepLines(sweep: Sweep): string[] {
  const lines = sweepFindings(sweep).flatMap((f) => [f.winner, ...f.crossovers.map(indent)]);
  const lead = `Along ${sweep.dimension.name} (${sweep.constant}):`;
  return lines.length > 0 ? [lead, ...lines.map(indent)] : [`${lead} no contest.`];
}

/** The answer comes first, then the reasons to doubt it, and on request what lies behind it. */
function paragraphsOf(results: Results, wrapped: Wrap, details = false): Paragraph[] {
  const summaries = summariseResults(results);
  // A failure quotes an error, which stays on one line so that a search of a log finds it.
  const problems = [...wrapped(runWarnings(results, summaries)), ...failureLines(results)];
  if (summaries.length === 0) return [['No trial has finished.'], problems];
  const sweeps = findSweeps(summaries);
  const answer = [
    wrapped([headingOf(summaries), legendOf(summaries)].filter(Boolean)),
    ...tablesOf(summaries).map(verdictLines),
    wrapped([`Verdict: ${sweepSentence(summaries, sweeps)}`]),
    [...problems, ...wrapped(caveatsOnAll(summaries))],
  ];
  if (!details) return [...answer, ['--details adds the medians, their intervals and the costs.']];
  const machine = describeMachineBriefly(results.machine);
  return [
    ...answer,
    ...sweeps.map((sweep) => wrapped(sweepLines(sweep))),
    wrapped(adviceOn(summaries)),
    ...summaries.flatMap((summary) => [
      summaries.length > 1 ? wrapped([headingOf([summary])]) : [],
      ...cellDetails(summary, wrapped),
    ]),
    wrapped(machine === '' ? [] : [`Machine: ${machine}`]),
  ];
}

/** The verdict that `forkmark bench` prints. */
export function formatResults(results: Results, options: FormatOptions = {}): string {
  const columns = options.columns || VERDICT_COLUMNS;
  const wrapped: Wrap = (sentences) => sentences.flatMap((each) => wrap(each, columns));
  return paragraphsOf(results, wrapped, options.details)
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.map(escapeControls).join('\n')}\n`)
    .join('\n');
}
