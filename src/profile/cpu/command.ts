import { describe } from '../../base/describe.js';
import { ForkmarkError, InvalidArgumentError, messageOf } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import { alignColumns } from '../../base/terminal-text.js';
import type { BenchOptions } from '../../bench/runner/options.js';
import { say } from '../../process/launch.js';
import { endLike } from '../../process/program.js';
import { subjectOf } from '../workload.js';
import { planOutput } from './outputs.js';
import { recordCpuProfile } from './record.js';
import { METHODS } from './sampler.js';
import { followSourceMaps } from './source-maps.js';
import { summaryTables } from './summary.js';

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
  throw new InvalidArgumentError(`--interval takes 0.5 to 100 ms, not ${describe(text)}.`);
}

export async function runProfile(what: string[] | BenchOptions, flags: ProfileFlags) {
  const writers = flags.out.map(planOutput);
  const method =
    flags.method === undefined ? undefined : matchName('method', flags.method, METHODS);
  const settings = { idle: flags.idle, method, intervalUs: parseIntervalUs(flags.interval) };
  const subject = await subjectOf(what);
  const run = await recordCpuProfile(subject, 'inherit', settings, followSourceMaps(say));
  run.warnings.forEach(say);
  try {
    if (run.isEmpty) {
      const hint = run.warnings.length ? '' : ' The command must run Node and keep NODE_OPTIONS.';
      const message = `No thread was sampled, so there is no profile.${hint}`;
      throw new ForkmarkError('ERR_NO_SAMPLES', message);
    }
    // A trial that failed may not have got past its set-up.
    if (subject.isWorkload && run.status) return endLike(run);
    for (const write of writers) write(run.profile);
    const tables = summaryTables(run.profile, LISTED_FUNCTIONS).map(({ rows, numberColumns }) =>
      alignColumns(rows, (column) => column < numberColumns).join('\n'),
    );
    const summary = `\n${tables.join('\n\n')}\n\nWrote ${flags.out.join(', ')}`;
    // Output that is captured stays exactly the program's.
    if (subject.isWorkload) console.log(summary);
    else if (process.stderr.isTTY) console.error(summary);
  } catch (thrown) {
    // The program's own failure decides the exit status.
    if (run.status === 0) throw thrown;
    say(messageOf(thrown));
  }
  endLike(run);
}
