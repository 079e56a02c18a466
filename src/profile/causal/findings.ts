import { sum } from '../../measure/statistics.js';
import type { CandidateKey, Experiment, Report, ThreadSummary } from './protocol.js';

export const threadsOf = (reports: readonly Report[]): ThreadSummary[] =>
  reports.flatMap((report) => ('thread' in report ? [report.thread] : []));

/** The most threads that wanted a core at once, each counted by the share of its life it was busy. */
export function busyThreads(threads: readonly ThreadSummary[]): number {
  const shareOf = ({ busyNs, startNs, endNs }: ThreadSummary) => busyNs / (endNs - startNs);
  const lifeOf = ({ startNs, endNs }: ThreadSummary) => endNs - startNs;
  // A short-lived crowd, such as a pool that starts up, does not decide a run.
  const longestNs = threads.reduce((most, thread) => Math.max(most, lifeOf(thread)), 0);
  const stepNs = longestNs / 100;
  const firstNs = threads.reduce((least, { startNs }) => Math.min(least, startNs), Infinity);
  const loads = Array.from({ length: 100 }, (_, step) => {
    const atNs = firstNs + (step + 0.5) * stepNs;
    return sum(threads.filter((each) => each.startNs < atNs && atNs < each.endNs).map(shareOf));
  });
  return loads.sort((a, b) => a - b)[80];
}

/** All that the runs of one program have reported. */
export class Findings {
  readonly experiments: Experiment[] = [];
  /** Every one that ran, even if `only` left it out. */
  readonly candidates = new Set<CandidateKey>();
  readonly points = new Set<string>();
  readonly warnings = new Set<string>();
  busyThreads = 0;
  sawNode = false;

  add(reports: readonly Report[]): void {
    for (const report of reports) {
      if ('experiment' in report) this.experiments.push(report.experiment);
      if ('candidate' in report) this.candidates.add(report.candidate);
      if ('point' in report) this.points.add(report.point);
      if ('warning' in report) this.warnings.add(report.warning);
    }
    this.busyThreads = Math.max(this.busyThreads, busyThreads(threadsOf(reports)));
    this.sawNode ||= reports.length > 0;
  }
}
