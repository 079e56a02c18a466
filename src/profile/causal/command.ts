import { resolve } from 'node:path';
import { InvalidArgumentError } from '../../base/errors.js';
import type { BenchOptions } from '../../bench/runner/options.js';
import { readSeconds, readWhole } from '../../bench/runner/typed-values.js';
import { checkWritable, replaceFile } from '../../formats/output-file.js';
import { say } from '../../process/launch.js';
import { endLike } from '../../process/program.js';
import { subjectOf } from '../workload.js';
import { formatCoz } from './coz-file.js';
import { beginFingerprint } from './fingerprint.js';
import { renderCausalPage } from './page.js';
import { checkProfilePath, saveRun } from './pooling.js';
import { type CausalOptions, recordCausalProfile } from './record.js';
import { formatRankings } from './tables.js';

export type CausalFlags = Record<'out' | 'speedups' | 'experimentMs' | 'seed', string> &
  Partial<Record<'html' | 'functions' | 'repeat' | 'duration', string> & { only: string[] }>;

const DEFAULT_DURATION_SECONDS = 30;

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
    percents: readPercents(flags.speedups),
    experimentMs: readWhole('length of an experiment in ms', flags.experimentMs, 1, 600_000),
    seed: readWhole('seed', flags.seed, 0, 2 ** 31),
    // A function's name holds its file's, which may hold a comma.
    only: (flags.only ?? []).flatMap((list) => list.split(/\s*,\s*(?![^(]*\))/)).filter(Boolean),
    functions:
      functions === undefined ? undefined : readWhole('number of functions', functions, 0, 100),
    repeat: repeat === undefined ? undefined : readWhole('number of repeats', repeat, 1, 10_000),
  };
}

export async function runCausal(what: string[] | BenchOptions, flags: CausalFlags): Promise<void> {
  const options = optionsFrom(flags);
  const { duration = DEFAULT_DURATION_SECONDS, seed } = flags;
  const seconds = readSeconds('duration', duration, 0.001, 1e6);
  const { out, html = `${out}.html` } = flags;
  if (resolve(out) === resolve(html)) {
    throw new InvalidArgumentError('--out and --html must be different files.');
  }
  checkProfilePath(out);
  checkWritable(html);
  const subject = await subjectOf(Array.isArray(what) ? what : { ...what, seed }, seconds);

  // A workload's command also holds its seed and duration, in which like runs may differ.
  const fingerprintOf = beginFingerprint(
    Array.isArray(what) ? what : [String(what.workloads), JSON.stringify(what)],
  );
  const startedAt = new Date();
  const profile = await recordCausalProfile(subject, options);
  // Standard output stays exactly the program's.
  (subject.isWorkload ? process.stdout : process.stderr).write(formatRankings(profile.rankings));
  profile.problems.forEach(say);
  const { experiments, code } = profile;
  const program = fingerprintOf(code);
  const text = formatCoz(experiments, startedAt, program);
  say(saveRun(out, { text, program, isEmpty: experiments.length === 0 }));
  replaceFile(html, renderCausalPage(subject.title, profile));
  say(`Wrote ${html}.`);
  if (profile.stoppedBy) endLike(profile.stoppedBy);
}
