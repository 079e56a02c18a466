// For a program without points: each run is one experiment, and its length is the measure.
import { median, sum } from '../../measure/statistics.js';
import { createRandom } from '../../workloads/random.js';
import { type Findings, threadsOf } from './findings.js';
import {
  type CandidateKey,
  type Experiment,
  type Report,
  type Schedule,
  type Selection,
  WHOLE_RUN,
} from './protocol.js';
import { shuffled, withBaselines } from './rounds.js';
import type { Runner } from './runner.js';

type Entry = Selection & Pick<Experiment, 'round'>;

/** One baseline serves all candidates. */
export function planWholeRuns(
  candidates: readonly CandidateKey[],
  { percents, seed }: Schedule,
  rounds: number,
): Entry[] {
  const random = createRandom(seed);
  const selections = withBaselines(percents).flatMap((percent) =>
    candidates.slice(0, percent === 0 ? 1 : undefined).map((candidate) => ({ candidate, percent })),
  );
  return Array.from({ length: rounds }, (_, round) =>
    shuffled(selections, random).map((selection) => ({ ...selection, round: String(round) })),
  ).flat();
}

/** Delays add up over processes that run one after another, as `npm` and its script do. */
export function timeRun(reports: readonly Report[]) {
  const mains = threadsOf(reports).filter(({ main }) => main);
  const elapsedNs =
    Math.max(...mains.map(({ endNs }) => endNs)) - Math.min(...mains.map(({ startNs }) => startNs));
  const delays = mains.map(({ delayNs }) => delayNs).filter((ns) => ns > 0);
  const delayNs = sum(delays);
  return { durationNs: Math.max(0, elapsedNs - delayNs), delayNs, delayed: delays.length };
}

/** Stops early, with what it has, if the runner does. */
export async function runWhole(
  runner: Runner,
  plan: readonly Entry[],
  findings: Findings,
  firstRunNs: number,
): Promise<void> {
  const candidates = new Set(plan.map(({ candidate }) => candidate));
  const baselinesNs: number[] = [];
  for (const { round, ...selection } of plan) {
    const reports = await runner.run(selection);
    if (runner.stopped) break;
    findings.add(reports);
    const { delayed, ...times } = timeRun(reports);
    const { percent } = selection;
    const counts = { visits: new Map([[WHOLE_RUN, 100]]), requests: new Map() };
    for (const candidate of percent === 0 ? candidates : [selection.candidate]) {
      findings.experiments.push({ candidate, percent, round, ...times, ...counts });
    }
    if (percent === 0) baselinesNs.push(times.durationNs);
    if (delayed > 1) {
      findings.warnings.add(
        'Several processes ran the same candidate. If they ran at the same time, its gain is overstated.',
      );
    }
  }
  if (median(baselinesNs) < firstRunNs / 3) {
    findings.warnings.add(
      'Later runs were far shorter than the first. They get no standard input, and find what the ' +
        'first one left behind: make sure that they do the same work.',
    );
  }
}
