// Who is better than whom, as far as the trials can tell.
import type { Trial } from '../results/result.js';
import { neverCollects } from '../results/roles.js';
import { trialsToSettle } from '../statistics/ratio.js';
import type { ContestantSummary } from './contestant-summary.js';
import { type Judgement, judge, METRICS, type MetricName } from './metrics.js';

/** A cell's contestants, and what they are held against. */
export interface Contest {
  readonly contestants: readonly ContestantSummary[];
  /** The longest stall of an empty loop: the median over the cell's trials. */
  readonly noiseFloorMs: number | null;
  /** The baseline is `boehm` or else the fastest `stw`, by label. It is null if neither ran. */
  readonly baseline: string | null;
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
    if (!underLoad) return [...pauses, topic('elapsedMs'), MEMORY];
    return [
      topic('worstUnderLoadMs', 'worst latency'),
      topic('p99UnderLoadMs', 'p99'),
      ...pauses,
      MEMORY,
    ];
  }
  // Each contestant ran at the edge of its own limit, so their times cannot be compared.
  if (search === 'min-heap') return [topic('minHeapBytes'), MEMORY];
  // On a schedule the timed run is the run under load, and throughput is the schedule's.
  if (rate !== null) return [PAUSE, { ...UNDER_LOAD, metric: 'worstOperationMs' }, MEMORY];
  return [PAUSE, loaded ? UNDER_LOAD : topic('worstOperationMs'), topic('opsPerSecond'), MEMORY];
}

export const rivalsIn = ({ contestants }: Contest) => contestants.filter((c) => !neverCollects(c));

export function topicsOf(contest: Contest): Topic[] {
  const { contestants } = contest;
  const loaded = rivalsIn(contest).every(({ worstUnderLoadMs }) => worstUnderLoadMs);
  return topicsFor(contestants[0].trials[0], loaded).filter(({ metric }) =>
    contestants.some((contestant) => contestant[metric]),
  );
}

/** Without a baseline, the first rival stands in. */
export const referenceIn = (contest: Contest): ContestantSummary | undefined =>
  contest.contestants.find(({ label }) => label === contest.baseline) ?? rivalsIn(contest)[0];

/** One contestant's figure over the reference's. */
export interface Ratio extends Judgement {
  readonly label: string;
  readonly metric: MetricName;
  /** About this many trials would settle an inconclusive ratio. Null if no likely number would. */
  readonly trialsToSettle: number | null;
}

export function ratiosIn(contest: Contest): Ratio[] {
  const reference = referenceIn(contest);
  const others = rivalsIn(contest).filter((rival) => rival !== reference);
  return others.flatMap((rival) =>
    topicsOf(contest).flatMap(({ metric }) => {
      const [own, other] = [rival[metric]?.samples, reference?.[metric]?.samples];
      // A run without a cycle has no pause, and nothing is a multiple of that.
      if (!own || !other || Math.min(...own, ...other) <= 0) return [];
      const judgement = judge(METRICS[metric], own, other, contest.noiseFloorMs);
      const curable = judgement.standing === 'inconclusive' && !judgement.underNoiseFloor;
      const trials = curable ? trialsToSettle(own, other, METRICS[metric]) : null;
      return { label: rival.label, metric, ...judgement, trialsToSettle: trials };
    }),
  );
}

/** Lists the contestants that nobody is shown to beat, the best first; none if one lacks the figure. */
export function leadersOn(name: MetricName, contest: Contest, confidence?: number) {
  const metric = METRICS[name];
  const sign = metric.higherIsBetter ? -1 : 1;
  const rivals = rivalsIn(contest);
  const ranked = rivals
    .flatMap(({ label, [name]: figure }) => (figure ? { label, ...figure } : []))
    .sort((a, b) => sign * (a.median - b.median));
  type Entry = (typeof ranked)[number];
  const standing = (a: Entry, b: Entry) =>
    a === b
      ? 'tie'
      : judge(metric, a.samples, b.samples, contest.noiseFloorMs, confidence).standing;
  const measured = ranked.length === rivals.length ? ranked : [];
  const leaders = measured.filter((a) => measured.every((b) => standing(a, b) !== 'worse'));
  return {
    labels: leaders.map(({ label }) => label),
    /** One leads alone, or all of the leaders are shown to tie. */
    settled: leaders.every((a) => leaders.every((b) => standing(a, b) === 'tie')),
  };
}
