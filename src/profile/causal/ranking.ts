import { sum } from '../../measure/statistics.js';
import { groupBy } from '../../report/summary.js';
import { estimateGain, type Gain, type Sample } from './estimate.js';
import { type CandidateKey, type Experiment, kindOf, LEAST_VISITS, nameOf } from './protocol.js';

/** What speeding up one candidate would gain at one point. */
export interface Curve {
  readonly candidate: CandidateKey;
  readonly label: string;
  /** By speed-up in percent. */
  readonly gains: ReadonlyMap<number, Gain>;
  readonly meanGain: Gain;
  readonly experiments: number;
}

export interface Ranking {
  readonly point: string;
  readonly kind: 'throughput' | 'latency';
  /** The speed-ups that any curve has, rising. */
  readonly percents: readonly number[];
  /** By falling mean gain. */
  readonly curves: readonly Curve[];
}

type Reading = (experiment: Experiment) => Sample | undefined;

/** A candidate goes by its name, unless one of another kind has that name too. */
export function labeller(experiments: readonly Experiment[]): (key: CandidateKey) => string {
  const names = [...new Set(experiments.map(({ candidate }) => candidate))].map(nameOf);
  return (key) => {
    const name = nameOf(key);
    return names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} (${kindOf(key)})`;
  };
}

function curveOf(experiments: readonly Experiment[], read: Reading, label: string): Curve[] {
  const groups = new Map<number, Sample[]>();
  for (const group of groupBy(experiments, ({ percent }) => String(percent))) {
    const samples = group.flatMap((experiment) => read(experiment) ?? []);
    const visits = sum(samples.map((sample) => sample.visits));
    if (visits >= LEAST_VISITS) groups.set(group[0].percent, samples);
  }
  const count = sum([...groups.values()].map((samples) => samples.length));
  const baseline = groups.get(0);
  groups.delete(0);
  if (!baseline?.some(({ timeNs }) => timeNs > 0) || groups.size === 0) return [];
  const gains = new Map(
    [...groups].map(([at, samples]) => [at, estimateGain(baseline, [samples])]),
  );
  const meanGain = estimateGain(baseline, [...groups.values()]);
  return [{ candidate: experiments[0].candidate, label, gains, meanGain, experiments: count }];
}

const throughputAt =
  (point: string): Reading =>
  ({ round, visits, durationNs }) => {
    const count = visits.get(point);
    return count === undefined ? undefined : { round, timeNs: durationNs, visits: count };
  };

/** By Little's law, the mean latency is the time in flight over the number of arrivals. */
const latencyAt =
  (point: string): Reading =>
  ({ round, requests }) => {
    const counts = requests.get(point);
    return counts && { round, timeNs: counts.inFlightNs, visits: counts.arrivals };
  };

/** One ranking for each point that has a baseline and a speed-up for some candidate. */
export function rank(experiments: readonly Experiment[]): Ranking[] {
  const labelOf = labeller(experiments);
  const byCandidate = groupBy(experiments, ({ candidate }) => candidate);
  const rankingAt = (point: string, kind: Ranking['kind'], read: Reading): Ranking => {
    const curves = byCandidate.flatMap((own) => curveOf(own, read, labelOf(own[0].candidate)));
    const percents = [...new Set(curves.flatMap(({ gains }) => [...gains.keys()]))];
    return {
      point,
      kind,
      percents: percents.sort((a, b) => a - b),
      curves: curves.sort((a, b) => b.meanGain.value - a.meanGain.value),
    };
  };
  const pointsIn = (field: 'visits' | 'requests') => [
    ...new Set(experiments.flatMap((experiment) => [...experiment[field].keys()])),
  ];
  return [
    ...pointsIn('visits').map((point) => rankingAt(point, 'throughput', throughputAt(point))),
    ...pointsIn('requests').map((point) => rankingAt(point, 'latency', latencyAt(point))),
  ].filter(({ curves }) => curves.length > 0);
}
