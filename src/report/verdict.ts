import { neverCollects } from '../experiment/roles.js';
import type { ContestantSummary } from './contestant-summary.js';
import { METRICS, type Metric, type MetricName } from './metrics.js';
import { formatNumber, listed } from './numbers.js';

interface Standings {
  readonly contestants: readonly ContestantSummary[];
  readonly baseline: string | null;
  readonly winners: Readonly<Record<MetricName, readonly string[]>>;
}

const TOPICS: readonly (readonly [MetricName, string])[] = [
  ['longestPauseMs', 'pause'],
  ['longestExplicitPauseMs', 'explicit pause'],
  ['elapsedMs', 'time'],
  ['worstUnderLoadMs', 'latency under load'],
  ['p999Ms', 'tail latency'],
  ['worstOperationMs', 'worst operation'],
  ['opsPerSecond', 'throughput'],
  ['peakMemoryBytes', 'memory'],
];

/** Who won on one metric, and by how much. */
export interface Finding {
  readonly topic: string;
  readonly winners: readonly string[];
  /** `fork wins`, `remap and barrier tie for first` or `all tie`. */
  readonly outcome: string;
  readonly detail: string;
}

const rivalsIn = ({ contestants }: Standings) => contestants.filter((c) => !neverCollects(c));

/** Names keep the table's order, so that equal outcomes read alike. */
function outcomeOf(labels: readonly string[], winners: readonly string[]): string {
  if (winners.length === 1) return `${winners[0]} wins`;
  const losers = labels.filter((label) => !winners.includes(label));
  if (winners.length > 2 && losers.length === 1) return `all but ${losers[0]} tie for first`;
  return `${listed(labels.filter((label) => winners.includes(label)))} tie for first`;
}

/** The margin of the last of the winners, so that a tie claims no more than each of them has. */
function marginText({ higherIsBetter }: Metric, lastWinner: number, loser: number): string {
  const ratio = higherIsBetter ? lastWinner / loser : loser / lastWinner;
  if (!Number.isFinite(ratio) || ratio < 1.05) return '';
  return `, a margin of ${formatNumber(Number(ratio.toPrecision(2)))}×`;
}

function findingOn(name: MetricName, topic: string, standings: Standings): Finding {
  const metric = METRICS[name];
  const winners = standings.winners[name];
  const rivals = rivalsIn(standings);
  const figureOf = (label: string) => rivals.find((c) => c.label === label)?.[name]?.median ?? 0;
  const [best, last] = [winners[0], winners[winners.length - 1]].map(figureOf);
  const ends = new Set([Math.min(best, last), Math.max(best, last)].map(metric.format));
  const own = `${metric.title} ${[...ends].join(' to ')}`;
  const losers = rivals.filter(({ label }) => !winners.includes(label));
  if (losers.length === 0) return { topic, winners, outcome: 'all tie', detail: own };

  // Stop-the-world is what the others are meant to improve on; failing that, the runner-up.
  const distance = (c: ContestantSummary) => Math.abs(figureOf(c.label) - best);
  const other =
    losers.find(({ label }) => label === standings.baseline) ??
    losers.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  const theirs = figureOf(other.label);
  const labels = rivals.map(({ label }) => label);
  const against = `against ${metric.format(theirs)} for ${other.label}`;
  const detail = `${own}, ${against}${marginText(metric, last, theirs)}`;
  return { topic, winners, outcome: outcomeOf(labels, winners), detail };
}

/** Empty unless at least two contestants compete. */
export function findings(standings: Standings): Finding[] {
  if (rivalsIn(standings).length < 2) return [];
  const measured = TOPICS.filter(([name]) => standings.winners[name].length > 0);
  return measured.map(([name, topic]) => findingOn(name, topic, standings));
}

/** One sentence: `fork wins on pause; stw wins on throughput and memory; all tie on tail latency.` */
export function verdictLine(standings: Standings): string {
  const all = findings(standings);
  if (all.length === 0) return 'there is no second collector to compare with.';
  const outcomes = [...new Set(all.map(({ outcome }) => outcome))];
  const clauses = outcomes.map((outcome) => {
    const topics = all.filter((each) => each.outcome === outcome).map(({ topic }) => topic);
    return `${outcome} on ${listed(topics)}`;
  });
  return `${clauses.join('; ')}.`;
}
