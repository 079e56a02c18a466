// The plan of a causal profile:
//
//   1. Run the program. With points, that run already holds experiments.
//   2. If functions are wanted, sample one run to find them and count their calls in another.
//   3. With points, repeat as asked. Without, each run is one experiment, and its length the measure.

import { createRandom } from '../../base/random.js';
import { largest, median, sum } from '../../bench/statistics/statistics.js';
import { plural } from '../../formats/numbers.js';
import { say } from '../../process/launch.js';
import type { Subject } from '../workload.js';
import { problemsOf } from './diagnosis.js';
import { addFunctions } from './hot-functions.js';
import { isWanted, kindOf, nameOf, type Schedule, WHOLE_RUN } from './protocol.js';
import { rank } from './ranking.js';
import { shuffled, withBaselines } from './rounds.js';
import { RunSeries } from './run-series.js';

export interface CausalOptions extends Schedule {
  /** How many of the hottest. By default some, if a program names no region. */
  readonly functions?: number;
  /** Runs of a program with points; otherwise runs of each experiment. */
  readonly repeat?: number;
}

export type CausalProfile = Awaited<ReturnType<typeof recordCausalProfile>>;

const DEFAULT_FUNCTIONS = 5;
const DEFAULT_WHOLE_RUNS = 3;

/** Delays add up over processes that run one after another, as `npm` and its script do. */
function timeRun(threads: RunSeries['threads'][number]) {
  const mains = threads.filter(({ main }) => main);
  const firstNs = Math.min(...mains.map(({ startNs }) => startNs));
  const delays = mains.map(({ delayNs }) => delayNs).filter((ns) => ns > 0);
  const durationNs = Math.max(0, largest(mains.map(({ endNs }) => endNs)) - firstNs - sum(delays));
  return { durationNs, delayNs: sum(delays), delayed: delays.length };
}

/** Returns the lengths of the baseline runs, which serve all candidates. */
async function runWhole(series: RunSeries, candidates: string[], rounds: number) {
  const selections = withBaselines(series.schedule.percents).flatMap((percent) =>
    candidates.slice(0, percent === 0 ? 1 : undefined).map((candidate) => ({ candidate, percent })),
  );
  say(
    'The program has no progress points, so each experiment is a whole run: ' +
      `${rounds * selections.length} more. Ctrl-C keeps those that are done.`,
  );
  const [random, baselinesNs] = [createRandom(series.schedule.seed), [] as number[]];
  for (let round = 0; round < rounds; round++) {
    for (const selection of shuffled(selections, random)) {
      const { delayed, ...times } = timeRun(await series.run(selection));
      if (series.stoppedBy) return baselinesNs;
      const counts = [{ point: WHOLE_RUN, timeNs: times.durationNs, visits: 100 }];
      const experiment = { ...selection, ...times, round: String(round), counts };
      for (const candidate of selection.percent === 0 ? candidates : [selection.candidate]) {
        series.reports.push({ experiment: { ...experiment, candidate } });
      }
      if (selection.percent === 0) baselinesNs.push(times.durationNs);
      if (delayed <= 1) continue;
      series.warn(
        'Several processes ran the same candidate. If they ran at the same time, its gain is overstated.',
      );
    }
  }
  return baselinesNs;
}

async function explore(
  series: RunSeries,
  { only, repeat, functions }: CausalOptions,
): Promise<void> {
  const first = await series.run();
  if (series.stoppedBy || series.reports.length === 0) return;
  const known = series.all('candidate');
  const hasEnough =
    only.length > 0
      ? only.every((name) => known.map(nameOf).includes(name))
      : known.some((key) => kindOf(key) === 'region');
  const count = functions ?? (hasEnough || series.subject.isWorkload ? 0 : DEFAULT_FUNCTIONS);
  const wrapped = count > 0 && (await addFunctions(series, count));
  const wanted = series.all('candidate').filter((key) => isWanted(key, series.schedule));
  if (series.stoppedBy || wanted.length === 0) return;

  if (series.all('point').length > 0) {
    const runs = (repeat ?? 1) - (wrapped ? 0 : 1);
    if (runs > 0) say(`Experimenting in ${plural(runs, 'more run')}.`);
    for (let run = 0; run < runs && !series.stoppedBy; run++) await series.run();
    return;
  }
  const baselinesNs = await runWhole(series, wanted, repeat ?? DEFAULT_WHOLE_RUNS);
  if (median(baselinesNs) < timeRun(first).durationNs / 3) {
    series.warn(
      'Later runs were far shorter than the first. They get no standard input, and find what the ' +
        'first one left behind: make sure that they do the same work.',
    );
  }
}

export async function recordCausalProfile(subject: Subject, options: CausalOptions) {
  const series = new RunSeries(subject, options);
  await explore(series, options);
  const { runs, stoppedBy } = series;
  const experiments = series.all('experiment');
  const rankings = rank(experiments);
  const problems = problemsOf(series, rankings);
  return { experiments, rankings, runs, stoppedBy, problems, code: series.all('code') };
}
