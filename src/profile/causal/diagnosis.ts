// Why a profile is empty, and what might make it wrong.

import { describe } from '../../base/describe.js';
import { nearestName } from '../../base/names.js';
import { largest, sum } from '../../bench/statistics/statistics.js';
import { listed, plural } from '../../formats/numbers.js';
import { usableCores } from '../../process/container.js';
import type { Ending } from '../../process/program.js';
import { isWanted, LEAST_VISITS, nameOf, type ThreadSummary } from './protocol.js';
import type { Ranking } from './ranking.js';
import type { RunSeries } from './run-series.js';

/** A thread that mostly sleeps still counts for a little. */
const SPARE_THREADS = 0.4;

const quoted = (names: Iterable<string>): string => listed([...names].slice(0, 8).map(describe));

function describeEnding({ status, signal }: Ending): string {
  if (signal !== null) return `was ended by ${signal}`;
  return status === 0 ? 'was interrupted' : `failed with status ${status}`;
}

/** The most threads that wanted a core at once, each counted by the share of its life it was busy. */
export function busyThreads(threads: readonly ThreadSummary[]): number {
  const shareOf = ({ busyNs, startNs, endNs }: ThreadSummary) => busyNs / (endNs - startNs);
  const stepNs = largest(threads.map(({ startNs, endNs }) => endNs - startNs)) / 100;
  const firstNs = threads.reduce((least, { startNs }) => Math.min(least, startNs), Infinity);
  const loads = Array.from({ length: 100 }, (_, step) => {
    const atNs = firstNs + (step + 0.5) * stepNs;
    return sum(threads.filter((each) => each.startNs < atNs && atNs < each.endNs).map(shareOf));
  });
  // A short-lived crowd, such as a pool that starts up, does not decide a run.
  return loads.sort((a, b) => a - b)[80];
}

function emptyReason(series: RunSeries, names: string[], wanted: string[]) {
  const [{ stoppedBy }, points] = [series, series.all('point')];
  const ending = stoppedBy === null ? 'ended' : describeEnding(stoppedBy);
  if (series.reports.length === 0) {
    return 'no Node thread reported. The command must run Node, keep NODE_OPTIONS and not be killed outright.';
  }
  if (stoppedBy !== null && !(points.length > 0 && names.length > 0)) {
    const lack =
      points.length > 0 ? 'names no region()' : 'has no progress() or begin() and end() points';
    return `the program ${lack}, so it has to be run many times, but it ${ending}.`;
  }
  if (names.length === 0) {
    return (
      'nothing could be sped up. The program ran no region() and no collection, and spent its time ' +
      'in no synchronous function of its own that can be timed. Put the work in a region().'
    );
  }
  if (wanted.length === 0) {
    return `--only names no candidate that ran. Those that did: ${quoted(names)}.`;
  }
  return (
    `the program ${ending} after ${plural(series.all('experiment').length, 'experiment')}, too few for ` +
    `a comparison. Each takes more than ${LEAST_VISITS} visits to a point (${quoted(points)}) ` +
    'and, in a collecting heap, two cycles. Run it for longer, or visit a point more often.'
  );
}

export function problemsOf(series: RunSeries, rankings: readonly Ranking[]): string[] {
  const { stoppedBy, runs, schedule } = series;
  const names = series.all('candidate').map(nameOf);
  const wanted = series.all('candidate').filter((key) => isWanted(key, schedule));
  const [busy, cores] = [largest(series.threads.map(busyThreads)), usableCores()];
  const curves = rankings.flatMap((ranking) => ranking.curves);
  const untried = wanted.filter((key) => !curves.some(({ candidate }) => candidate === key));
  const unrepeated = curves.filter(({ meanGain }) => meanGain.margin === null);
  const thin = new Set([...untried.map(nameOf), ...unrepeated.map(({ label }) => label)]);
  const unknown = (name: string) => {
    const nearest = nearestName(name, names);
    return `No candidate called ${describe(name)} ran.${nearest ? ` Did you mean ${describe(nearest)}?` : ''}`;
  };
  const warnings = [
    busy > cores + SPARE_THREADS &&
      `Too many busy threads: about ${busy.toFixed(1)} on ${plural(cores, 'core')}. Pausing ` +
        'one then speeds up the others, and predictions can be 10 points off. Use fewer threads.',
    ...series.all('warning'),
    ...schedule.only.filter((name) => !names.includes(name)).map(unknown),
    curves.length > 0 &&
      thin.size > 0 &&
      `Too few experiments for ${quoted(thin)}. Run for longer, or use --repeat or --only.`,
    stoppedBy && runs > 1 && `Run ${runs} ${describeEnding(stoppedBy)}, so no more were made.`,
  ];
  const problems = warnings.filter(Boolean).map((warning) => `Warning: ${warning}`);
  if (rankings.length > 0) return problems;
  return [`The profile is empty: ${emptyReason(series, names, wanted)}`, ...problems];
}
