import { describe } from '../../base/describe.js';
import { ForkmarkError, InvalidArgumentError, messageOf } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import { escapeControls } from '../../base/terminal-text.js';
import { endLike } from '../launch/launch.js';
import { planOutput } from './outputs.js';
import type { CpuProfile } from './profile.js';
import { recordCpuProfile } from './record.js';
import { METHODS } from './sampler.js';
import { type SummaryTable, summaryTables } from './summary.js';

export interface ProfileFlags {
  readonly out: readonly string[];
  readonly idle?: boolean;
  readonly method?: string;
  readonly interval: string;
}

const LISTED_FUNCTIONS = 10;

function parseIntervalUs(text: string): number {
  const [, amount, unit] = /^\s*([\d.]+)\s*(ms|us|µs)?\s*$/.exec(text) ?? [];
  const intervalUs = Math.round(Number(amount) * ((unit ?? 'ms') === 'ms' ? 1000 : 1));
  if (intervalUs >= 500 && intervalUs <= 100_000) return intervalUs;
  throw new InvalidArgumentError(
    `--interval takes 0.5 to 100 milliseconds, not ${describe(text)}.`,
  );
}

function formatTable({ rows, numberColumns }: SummaryTable): string {
  const cells = rows.map((row) => row.map(escapeControls));
  const widths = cells[0].map((_, column) => Math.max(...cells.map((row) => row[column].length)));
  const pad = (cell: string, column: number) =>
    column < numberColumns ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return cells.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

function printSummary(profile: CpuProfile, paths: readonly string[]): void {
  const tables = summaryTables(profile, LISTED_FUNCTIONS).map(formatTable);
  console.error(`\n${tables.join('\n\n')}\n\nWrote ${paths.join(', ')}`);
}

export async function runProfile(command: readonly string[], flags: ProfileFlags): Promise<void> {
  const writers = flags.out.map(planOutput);
  const { profile, run, warnings } = await recordCpuProfile(command, {
    idle: flags.idle,
    method: flags.method === undefined ? undefined : matchName('method', flags.method, METHODS),
    intervalUs: parseIntervalUs(flags.interval),
  });
  for (const warning of warnings) console.error(`forkmark: ${warning}`);
  try {
    if (profile.tracks.length === 0) {
      const hint = warnings.length > 0 ? '' : ' The command must run Node and keep NODE_OPTIONS.';
      throw new ForkmarkError(
        'ERR_NO_SAMPLES',
        `No thread was sampled, so there is no profile.${hint}`,
      );
    }
    for (const write of writers) write(profile);
    // Output that is captured stays exactly the program's.
    if (process.stderr.isTTY) printSummary(profile, flags.out);
  } catch (thrown) {
    // The program's own failure decides the exit status.
    if (run.status === 0) throw thrown;
    console.error(`forkmark: ${messageOf(thrown)}`);
  }
  endLike(run);
}
