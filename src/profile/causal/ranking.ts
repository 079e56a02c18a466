import { groupBy } from '../../base/group-by.js';
import { sum } from '../../bench/statistics/statistics.js';
import { estimateGain } from './estimate.js';
import { type Count, type Experiment, kindOf, LEAST_VISITS, nameOf } from './protocol.js';

export type Ranking = ReturnType<typeof rank>[number];
export type Curve = Ranking['curves'][number];

/** A candidate goes by its name, unless one of another kind has that name too. */
export function labeller(experiments: readonly Experiment[]): (key: string) => string {
  const names = [...new Set(experiments.map(({ candidate }) => candidate))].map(nameOf);
  return (key) => {
    const name = nameOf(key);
    return names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} (${kindOf(key)})`;
  };
}

/** What speeding up one candidate would gain at one point: `gains` are by speed-up in percent. */
function curveOf(samples: readonly (Experiment & Count)[], labelOf: (key: string) => string) {
  const [{ candidate }] = samples;
  const groups = groupBy(samples, ({ percent }) => String(percent)).filter(
    (group) => sum(group.map(({ visits }) => visits)) >= LEAST_VISITS,
  );
  const baseline = groups.find(([{ percent }]) => percent === 0);
  const faster = groups.filter((group) => group !== baseline);
  if (!baseline?.some(({ timeNs }) => timeNs > 0) || faster.length === 0) return [];
  const gains = new Map(faster.map((group) => [group[0].percent, estimateGain(baseline, [group])]));
  const meanGain = estimateGain(baseline, faster);
  return [
    { candidate, label: labelOf(candidate), gains, meanGain, experiments: groups.flat().length },
  ];
}

/** For each point, the candidates that have a baseline and a speed-up, by falling mean gain. */
export function rank(experiments: readonly Experiment[]) {
  const labelOf = labeller(experiments);
  const samples = experiments.flatMap((each) =>
    each.counts.map((count) => ({ ...each, ...count })),
  );
  return (['throughput', 'latency'] as const).flatMap((kind) => {
    const ofKind = samples.filter((sample) => 'departures' in sample === (kind === 'latency'));
    return groupBy(ofKind, ({ point }) => point).flatMap((atPoint) => {
      const curves = groupBy(atPoint, ({ candidate }) => candidate)
        .flatMap((own) => curveOf(own, labelOf))
        .sort((a, b) => b.meanGain.value - a.meanGain.value);
      const percents = [...new Set(curves.flatMap(({ gains }) => [...gains.keys()]))];
      percents.sort((a, b) => a - b);
      return curves.length > 0 ? [{ point: atPoint[0].point, kind, percents, curves }] : [];
    });
  });
}
