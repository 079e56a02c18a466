// Who is better than whom, as far as the trials can tell.
import type { Trial } from '../results/result.js';
import { neverCollects } from '../results/roles.js';
import { trialsToSettle } from '../statistics/ratio.js';
import type { ContestantSummary } from './contestant-summary.js';
import { type Judgement, judge, METRICS, type MetricName } from './metrics.js';
import type { References } from './references.js';

/** A cell's contestants, and what they are held against. */
export interface Contest extends References {
  readonly contestants: readonly ContestantSummary[];
  /** The longest stall of an empty loop: the median over the cell's trials. */
  readonly noiseFloorMs: number | null;
}

/** A figure that the verdict speaks of. */
export interface Topic {
  readonly metric: MetricName;
  readonly name: string;
  /** The title heads a table's column. */
  readonly title: string;
}

const topic = (metric: MetricName, name = METRICS[metric].title): Topic => ({
  metric,
  name,
  title: METRICS[metric].title,
});

const PAUSE = topic('longestPauseMs', 'pause');
const UNDER_LOAD = topic('worstUnderLoadMs', 'latency under load');
const MEMORY = topic('peakMemoryBytes', 'memory');

function topicsFor({ program, underLoad, search, rate }: Trial, loaded: boolean): Topic[] {
  if (program) {
    const pauses = [PAUSE, topic('longestExplicitPauseMs', 'explicit pause')];
    if (!underLoad) return [...pauses, topic('elapsedMs'), topic('programCpuMs'), MEMORY];
    return [
      topic('worstUnderLoadMs', 'worst latency'),
      topic('p99UnderLoadMs', 'p99'),
      ...pauses,
      topic('programCpuMs'),
      MEMORY,
    ];
  }
  // Each contestant ran at the edge of its own limit, so their times cannot be compared.
  if (search === 'min-heap') return [topic('minHeapBytes'), MEMORY];
  // On a schedule the timed run is the run under load, and throughput is the schedule's.
  if (rate !== null) return [PAUSE, { ...UNDER_LOAD, metric: 'worstOperationMs' }, MEMORY];
  return [
    PAUSE,
    loaded ? UNDER_LOAD : topic('worstOperationMs'),
    topic('opsPerSecond'),
    topic('cpuMsPerOperation'),
    MEMORY,
  ];
}

export const rivalsIn = ({ contestants }: Contest) => contestants.filter((c) => !neverCollects(c));

export function topicsOf(contest: Contest): Topic[] {
  const { contestants } = contest;
  const loaded = rivalsIn(contest).every(({ trials }) => trials.some((t) => t.underLoad));
  return topicsFor(contestants[0].trials[0], loaded).filter(({ metric }) =>
    contestants.some((own) => own[metric] || (own.fellBehind && METRICS[metric].isLatency)),
  );
}

/** Gives undefined if the contestant has no reference, or if that finished no trial here. */
export const referenceOf = ({ contestants, against }: Contest, own: string) =>
  contestants.find(({ label }) => label === against.get(own));

/** One contestant's figure over the reference's. */
export interface Ratio extends Judgement {
  readonly label: string;
  readonly reference: string;
  readonly metric: MetricName;
  /** The figure's name in the verdict. */
  readonly topic: string;
  /** About this many trials would settle an inconclusive ratio. Null if no likely number would. */
  readonly trialsToSettle: number | null;
}

export type Standings = Contest & { readonly ratios: readonly Ratio[] };

export const ratioOf = ({ ratios }: Standings, label: string, metric: MetricName) =>
  ratios.find((each) => each.label === label && each.metric === metric);

export function ratiosIn(contest: Contest): Ratio[] {
  return rivalsIn(contest).flatMap((rival) =>
    topicsOf(contest).flatMap(({ metric, name }) => {
      const reference = referenceOf(contest, rival.label);
      const [own, other] = [rival[metric]?.samples, reference?.[metric]?.samples];
      // A run without a cycle has no pause, and nothing is a multiple of that.
      if (!reference || !own || !other || Math.min(...own, ...other) <= 0) return [];
      const names = { label: rival.label, reference: reference.label, metric, topic: name };
      const judgement = judge(METRICS[metric], own, other, contest.noiseFloorMs);
      const curable = judgement.standing === 'inconclusive' && !judgement.underNoiseFloor;
      const trials = curable ? trialsToSettle(own, other, METRICS[metric]) : null;
      return { ...names, ...judgement, trialsToSettle: trials };
    }),
  );
}

/**
 * Lists the contestants that nobody is shown to beat, the best first. There are none without a
 * second rival, or if one lacks the figure for any reason but that it could not keep up.
 */
export function leadersOn(name: MetricName, contest: Contest, confidence?: number) {
  const metric = METRICS[name];
  const sign = metric.higherIsBetter ? -1 : 1;
  const rivals = rivalsIn(contest);
  const ranked = rivals
    .flatMap(({ label, [name]: figure }) =>
      figure && figure.median > 0 ? { label, ...figure } : [],
    )
    .sort((a, b) => sign * (a.median - b.median));
  type Entry = (typeof ranked)[number];
  const standing = (a: Entry, b: Entry) => {
    if (a === b) return 'tie';
    const found = judge(metric, a.samples, b.samples, contest.noiseFloorMs, confidence);
    const isSlight = Math.max(found.ratio, 1 / found.ratio) < (metric.leastWinningRatio ?? 1);
    return isSlight && found.standing !== 'inconclusive' ? 'tie' : found.standing;
  };
  const behind = rivals.filter((rival) => rival.fellBehind && metric.isLatency && !rival[name]);
  const isContest = rivals.length > 1 && ranked.length + behind.length === rivals.length;
  const measured = isContest ? ranked : [];
  const leaders = measured.filter((a) => measured.every((b) => standing(a, b) !== 'worse'));
  return {
    labels: leaders.map(({ label }) => label),
    /** Each leader beats somebody, so none is there merely for being too noisy to lose. */
    earned: leaders.every((a) => measured.some((b) => standing(a, b) === 'better')),
    /** One leads alone, or all of the leaders are shown to tie. */
    settled: leaders.every((a) => leaders.every((b) => standing(a, b) === 'tie')),
  };
}
