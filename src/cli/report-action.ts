import { resolve } from 'node:path';
import { InvalidArgumentError } from '../base/errors.js';
import { compareWithBaseline, formatComparison } from '../bench/report/baseline.js';
import { formatCsv } from '../bench/report/csv.js';
import { formatHtml } from '../bench/report/page.js';
import { formatResults } from '../bench/report/terminal.js';
import { VERDICT_COLUMNS } from '../bench/report/verdict-table.js';
import { mergeResults } from '../bench/results/merge.js';
import type { Results } from '../bench/results/result.js';
import { formatJson, readResults } from '../bench/results/result-file.js';
import { checkWritable, replaceFile } from '../formats/output-file.js';

export interface OutputFlags {
  readonly json?: string;
  readonly csv?: string;
  readonly html?: string;
  readonly trace?: string;
  readonly baseline?: string;
  readonly details?: boolean;
}

export const STANDARD_OUTPUT = '-';
const FORMATS = { json: formatJson, csv: formatCsv, html: formatHtml };

/** No output may take the place of an input, or of another output. */
export function checkOutputs(flags: OutputFlags, inputs: readonly string[]): void {
  if (flags.trace === STANDARD_OUTPUT) {
    throw new InvalidArgumentError('--trace needs a file, since several processes write to it.');
  }
  const taken = new Set(inputs.map((path) => resolve(path)));
  for (const name of ['json', 'csv', 'html', 'trace'] as const) {
    const path = flags[name];
    if (path === undefined) continue;
    if (taken.has(resolve(path))) {
      const clash = path === STANDARD_OUTPUT ? 'share standard output' : `overwrite ${path}`;
      throw new InvalidArgumentError(`--${name} would ${clash}: give it a file of its own.`);
    }
    taken.add(resolve(path));
    if (path !== STANDARD_OUTPUT) checkWritable(path);
  }
}

function deliver(path: string, text: string): void {
  if (path === STANDARD_OUTPUT) {
    process.stdout.write(text);
    return;
  }
  replaceFile(path, text);
  process.stderr.write(`Wrote ${path}\n`);
}

/** Checks the flags at once. The function returned prints, writes and sets the exit status. */
export function preparePublishing(flags: OutputFlags, inputs: readonly string[]) {
  checkOutputs(flags, flags.baseline === undefined ? inputs : [...inputs, flags.baseline]);
  const baseline = flags.baseline === undefined ? null : readResults(flags.baseline);
  const names = Object.keys(FORMATS) as (keyof typeof FORMATS)[];
  const prose = names.some((name) => flags[name] === STANDARD_OUTPUT)
    ? process.stderr
    : process.stdout;

  return (results: Results): void => {
    const columns = Math.min(prose.columns || VERDICT_COLUMNS, VERDICT_COLUMNS);
    prose.write(formatResults(results, { details: flags.details, columns }));
    for (const name of names) {
      const path = flags[name];
      if (path !== undefined) deliver(path, FORMATS[name](results));
    }
    if (results.failures.length > 0) process.exitCode = 1;
    if (baseline === null) return;
    const comparison = compareWithBaseline(results, baseline);
    prose.write(`\n${formatComparison(comparison)}`);
    // A check that compared nothing must not pass.
    if (comparison.regressions.length > 0 || comparison.compared === 0) process.exitCode = 1;
  };
}

export function report(paths: readonly string[], flags: OutputFlags): void {
  const publish = preparePublishing(flags, paths);
  publish(mergeResults(paths.map((path) => readResults(path))));
}
