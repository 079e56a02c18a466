import { appendFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { InvalidArgumentError } from '../../base/errors.js';
import { escapeControls } from '../../base/terminal-text.js';
import { describeCell } from '../../experiment/cell.js';
import { checkFit } from '../../experiment/fit.js';
import { layOutGrid } from '../../experiment/grid.js';
import { usableMemoryBytes } from '../../experiment/machine.js';
import { type BenchOptions, readNumber, readOptions, readWhole } from '../../experiment/options.js';
import { checkWritable, replaceFile } from '../../experiment/output-file.js';
import { endLike } from '../launch/launch.js';
import { checkCozFile, formatCoz } from './coz-file.js';
import { renderCausalPage } from './page.js';
import { type CausalOptions, recordCausalProfile } from './record.js';
import { formatRankings, problemsOf } from './tables.js';
import type { WorkloadJob } from './workload-main.js';

export interface CausalFlags {
  readonly out: string;
  readonly html?: string;
  readonly speedups: string;
  readonly only?: readonly string[];
  readonly functions?: string;
  readonly repeat?: string;
  readonly experimentMs: string;
  readonly seed: string;
  readonly duration?: string;
}

interface Subject {
  readonly title: string;
  readonly command: readonly string[];
}

const DEFAULT_DURATION_SECONDS = 30;

const say = (text: string): void => console.error(`forkmark: ${escapeControls(text)}`);

function readPercents(list: string): number[] {
  const percents = list
    .split(',')
    .filter((item) => item.trim() !== '')
    .map((item) => readWhole('speed-up in percent', item.replace('%', ''), 0, 100))
    .filter((percent) => percent > 0);
  if (percents.length > 0) return [...new Set(percents)];
  throw new InvalidArgumentError('--speedups needs a percentage above 0, such as 25,50.');
}

function optionsFrom(flags: CausalFlags): CausalOptions {
  const { functions, repeat } = flags;
  return {
    schedule: {
      percents: readPercents(flags.speedups),
      experimentMs: readWhole('length of an experiment in ms', flags.experimentMs, 1, 600_000),
      seed: readWhole('seed', flags.seed, 0, 2 ** 31),
    },
    // A function's name holds its file's, which may hold a comma.
    only: (flags.only ?? []).flatMap((list) => list.split(/\s*,\s*(?![^(]*\))/)).filter(Boolean),
    functions:
      functions === undefined ? undefined : readWhole('number of functions', functions, 0, 100),
    repeat: repeat === undefined ? undefined : readWhole('number of repeats', repeat, 1, 10_000),
    onNews: say,
  };
}

async function workloadSubject(workload: BenchOptions, flags: CausalFlags): Promise<Subject> {
  const { duration = DEFAULT_DURATION_SECONDS, seed } = flags;
  const seconds = readNumber('duration', 'a number of seconds above 0', duration, (s) => s > 0);
  const settings = readOptions({
    ...workload,
    collectors: workload.collectors ?? 'snapshot',
    seed,
  });
  const { points } = await layOutGrid(settings);
  const [{ source, cell, limitBytes, contestants }] = points;
  if (points.length > 1 || contestants.length > 1 || settings.seeds.length > 1) {
    throw new InvalidArgumentError(
      'A causal profile is of one workload, collector and size: give no lists.',
    );
  }
  checkFit(points, usableMemoryBytes());
  const [contestant] = contestants;
  const job: WorkloadJob = {
    source,
    cell,
    contestant,
    limitBytes,
    seed: settings.seeds[0],
    durationMs: 1000 * seconds,
  };
  const title = `${describeCell(cell)}, under ${contestant.label}`;
  say(`Running ${title}, for ${seconds} s.`);
  return {
    title,
    command: [process.execPath, require.resolve('./workload-main.js'), JSON.stringify(job)],
  };
}

/** Profiles `workload` if there is one, and otherwise `command`. */
export async function runCausal(
  command: readonly string[],
  workload: BenchOptions | null,
  flags: CausalFlags,
): Promise<void> {
  const options = optionsFrom(flags);
  const { out, html = `${out}.html` } = flags;
  if (resolve(out) === resolve(html)) {
    throw new InvalidArgumentError('--out and --html must be different files.');
  }
  const hasEarlierRuns = checkCozFile(out);
  checkWritable(html);
  const subject = workload
    ? await workloadSubject(workload, flags)
    : { title: command.join(' '), command };

  const startedAt = new Date();
  const profile = await recordCausalProfile(
    subject.command,
    workload ? { ...options, functions: options.functions ?? 0 } : options,
  );
  process.stderr.write(profile.hiddenErrors);
  // Standard output stays exactly the program's.
  (workload ? process.stdout : process.stderr).write(formatRankings(profile.rankings));
  for (const problem of problemsOf(profile)) say(problem);
  appendFileSync(out, formatCoz(profile.experiments, startedAt, Date.now() - startedAt.getTime()));
  replaceFile(html, renderCausalPage(subject.title, profile));
  say(
    hasEarlierRuns
      ? `Wrote ${html}, and added to ${out}, where Coz's viewer pools this run with the earlier ones.`
      : `Wrote ${out} and ${html}.`,
  );
  endLike(profile.ending);
}
