// Where the winner changes along a sweep.

import { groupBy } from '../../base/group-by.js';
import { listed } from '../../formats/numbers.js';
import { leadersOn, type Ratio, ratioOf, rivalsIn, type Topic, topicsOf } from './standings.js';
import type { CellSummary } from './summary.js';
import type { Sweep } from './sweeps.js';
import { bestOf } from './verdict.js';

interface Step {
  readonly at: string;
  readonly word: string;
}

/** Joins equal steps, as in `fork at 0 and 1; stw at 8` or `fork throughout`. */
function narrate(steps: readonly Step[]): string {
  const stretches: Step[][] = [];
  for (const step of steps) {
    if (stretches.at(-1)?.[0].word === step.word) stretches.at(-1)?.push(step);
    else stretches.push([step]);
  }
  if (stretches.length === 1) return `${steps[0].word} throughout`;
  return stretches.map((all) => `${all[0].word} at ${listed(all.map(({ at }) => at))}`).join('; ');
}

function outcomeOn({ metric }: Topic, summary: CellSummary) {
  const { labels, settled } = leadersOn(metric, summary);
  const rivals = rivalsIn(summary).map(({ label }) => label);
  // Leaders keep the table's order, so that equal outcomes read alike.
  const leaders = rivals.filter((label) => labels.includes(label));
  // A step without a contest must not look like a change of winner.
  if (leaders.length === 0)
    return { leaders: null, word: rivals.length > 1 ? 'not measured' : 'no contest' };
  if (leaders.length === 1) return { leaders, word: `${leaders[0]} wins` };
  if (leaders.length === rivals.length)
    return { leaders, word: settled ? 'a tie' : 'inconclusive' };
  return {
    leaders,
    word: settled ? `${listed(leaders)} tie` : `inconclusive (${listed(leaders, 'or')})`,
  };
}

/** A change is shown only where all who led at one step are beaten at a later one. */
function changesAlong({ dimension, steps: all }: Sweep, topic: Topic): string[] {
  const steps = all.flatMap(({ value, summary }) => {
    const { leaders } = outcomeOn(topic, summary);
    return leaders ? { at: dimension.format(value), leaders } : [];
  });
  let since = 0;
  return steps.flatMap(({ at, leaders }, index) => {
    const before = steps
      .slice(since, index)
      .findLast((step) => !step.leaders.some((label) => leaders.includes(label)));
    if (before === undefined) return [];
    since = index;
    return `between ${before.at} and ${at}`;
  });
}

/** A collector can stop beating the baseline while a third one wins throughout. */
function crossovers(sweep: Sweep, { metric }: Topic): string[] {
  const { dimension, steps } = sweep;
  const all = steps.flatMap(({ summary }) => summary.ratios);
  return groupBy<Ratio>(all, ({ label }) => label).flatMap(([{ label, reference }]) => {
    const standings = steps.flatMap(({ value, summary }) => {
      const word = ratioOf(summary, label, metric)?.standing;
      return word ? { word, at: dimension.format(value) } : [];
    });
    const known = new Set(standings.flatMap(({ word }) => (word === 'inconclusive' ? [] : word)));
    if (known.size < 2) return [];
    return `${label} against ${reference}: ${narrate(standings)}.`;
  });
}

export interface SweepFinding {
  /** `throughput: fork wins at 0; stw wins at 8. The winner changes between 0 and 8.` */
  readonly winner: string;
  readonly crossovers: readonly string[];
}

/** Gives a finding for each topic, or none where no cell has two rivals. */
export function sweepFindings(sweep: Sweep): SweepFinding[] {
  const contested = sweep.steps.filter(({ summary }) => rivalsIn(summary).length > 1);
  if (contested.length === 0) return [];
  const crowded = contested.some(({ summary }) => rivalsIn(summary).length > 2);
  return topicsOf(contested[0].summary).map((topic) => {
    const steps = sweep.steps.map(({ value, summary }) => ({
      at: sweep.dimension.format(value),
      ...outcomeOn(topic, summary),
    }));
    const changes = changesAlong(sweep, topic);
    const change = changes.length > 0 ? ` The winner changes ${changes.join(', and ')}.` : '';
    return {
      winner: `${topic.name}: ${narrate(steps)}.${change}`,
      crossovers: crowded ? crossovers(sweep, topic) : [],
    };
  });
}

/** The verdict's sentence: who is best in all cells and, along a single list, where that changes. */
export function sweepSentence(summaries: readonly CellSummary[], sweeps: readonly Sweep[]): string {
  const changes = (sweeps.length === 1 ? sweeps : []).flatMap((sweep) =>
    topicsOf(sweep.steps[0].summary).flatMap((topic) => {
      const where = changesAlong(sweep, topic).join(' and ');
      return where ? { topic: topic.name, where } : [];
    }),
  );
  const clauses = groupBy(changes, ({ where }) => where).map(
    (alike) => `on ${listed(alike.map(({ topic }) => topic))} ${alike[0].where}`,
  );
  const change =
    clauses.length > 0 &&
    `; along ${sweeps[0].dimension.name}, the winner changes ${clauses.join(', and ')}`;
  return `${bestOf(summaries)}${change || ''}.`;
}
