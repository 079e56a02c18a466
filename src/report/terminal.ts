import { alignColumns, escapeControls } from '../base/terminal-text.js';
import type { Results } from '../experiment/result.js';
import { cellNotes, describeEffort } from './cell-notes.js';
import { cellTables } from './cell-tables.js';
import { describeMachineBriefly, runProblems } from './run-notes.js';
import { type CellSummary, summariseResults } from './summary.js';
import { crossovers, findSweeps, type Sweep } from './sweeps.js';

function cellLines(summary: CellSummary): string[] {
  return [
    `${summary.title}: ${describeEffort(summary)}`,
    '',
    ...cellTables(summary).flatMap(({ caption, rows }) => [
      `${caption}:`,
      ...alignColumns(rows).map((line) => `  ${line}`),
      '',
    ]),
    ...cellNotes(summary),
    `Verdict: ${summary.verdict}`,
  ];
}

function crossoverLines(sweep: Sweep): string[] {
  const lines = crossovers(sweep).map((sentence) => `  ${sentence}`);
  if (lines.length === 0) return [];
  return [`Crossover along ${sweep.dimension.name} (${sweep.constant}):`, ...lines];
}

/** The tables and verdicts that `forkmark bench` prints. */
export function formatResults(results: Results): string {
  const machine = describeMachineBriefly(results.machine);
  const summaries = summariseResults(results);
  const cells = summaries.map(cellLines);
  return [
    machine === '' ? [] : [`Machine: ${machine}`],
    ...(cells.length > 0 ? cells : [['No trial has finished.']]),
    ...findSweeps(summaries).map(crossoverLines),
    runProblems(results),
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.map(escapeControls).join('\n')}\n`)
    .join('\n');
}
