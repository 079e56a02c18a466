// A cell's standings, in words.

import { formatRatio, listed, plural } from '../../formats/numbers.js';
import { METRICS } from './metrics.js';
import {
  type Contest,
  leadersOn,
  type Ratio,
  referenceIn,
  rivalsIn,
  topicsOf,
} from './standings.js';

type Standings = Contest & { readonly ratios: readonly Ratio[] };

export const NO_RIVAL = 'there is no second collector to compare with.';

export const ratioText = ({ metric, ratio }: Ratio, value = ratio): string =>
  formatRatio(value, METRICS[metric].setByOneStall);

/** Writes a ratio's interval, such as `1/120–1/70`. Single trials have none. */
export function evidenceText(figure: Ratio): string {
  const { interval, gap } = figure;
  if (interval === null) return '';
  return gap === null
    ? interval.map((end) => ratioText(figure, end)).join('–')
    : `past ${ratioText(figure, gap)} in every trial`;
}

function figureText(figure: Ratio): string {
  const { standing } = figure;
  const remarks = [evidenceText(figure), standing !== 'better' && standing !== 'worse' && standing];
  const remark = remarks.filter(Boolean).join(', ');
  return remark ? `${ratioText(figure)} (${remark})` : ratioText(figure);
}

export const ratioOf = ({ ratios }: Standings, label: string, metric: string) =>
  ratios.find((each) => each.label === label && each.metric === metric);

/** The legend says how to read the ratios. */
export function legendOf(standings: Standings): string {
  const { ratios } = standings;
  const basis = ratios.some(({ interval }) => interval)
    ? 'with 95% intervals'
    : 'from one trial each';
  const but =
    ratios.some(({ metric }) => METRICS[metric].higherIsBetter) && ', except in throughput';
  return `ratios to ${referenceIn(standings)?.label}, ${basis}. Less is better${but || ''}.`;
}

/** For each contestant but the reference: its label, and clauses such as `pause 1/90 (1/120–1/70)`. */
export function clausesOf(standings: Standings): { label: string; clauses: string[] }[] {
  const topics = topicsOf(standings);
  return Array.from(new Set(standings.ratios.map(({ label }) => label)), (label) => ({
    label,
    clauses: topics.flatMap(({ name, metric }) => {
      const figure = ratioOf(standings, label, metric);
      return figure ? `${name} ${figureText(figure)}` : [];
    }),
  }));
}

/** Names who beats all others on some topic. With only two rivals, the ratios say that already. */
export function winsOf(contest: Contest): string[] {
  const topics = topicsOf(contest).map(({ name, metric }) => ({
    name,
    ...leadersOn(metric, contest),
  }));
  const rivals = rivalsIn(contest);
  const wins = rivals.flatMap(({ label }) => {
    const won = topics.filter(({ labels }) => labels.length === 1 && labels[0] === label);
    return won.length > 0 ? `${label} on ${listed(won.map(({ name }) => name))}` : [];
  });
  return rivals.length > 2 && wins.length > 0 ? [`Best of all: ${wins.join('; ')}.`] : [];
}

/** Says what would settle the inconclusive figures of these cells. */
export function adviceOn(cells: readonly Standings[]): string[] {
  const open = cells.flatMap(({ ratios }) => ratios).filter((r) => r.standing === 'inconclusive');
  const counts = open.flatMap(({ trialsToSettle }) => trialsToSettle ?? []);
  const drowned = open.filter(({ underNoiseFloor }) => underNoiseFloor).length;
  const ofProgram = cells.every(({ contestants }) => contestants[0].trials[0].program);
  // The figure that needs the most trials must not hide that fewer would settle the others.
  const usual = counts.toSorted((a, b) => a - b)[(counts.length - 1) >> 1];
  const most = Math.max(...counts);
  const cheap = counts.filter((count) => count <= usual).length;
  const cures = [
    [
      cheap,
      `${open.some(({ interval }) => interval) ? 'about' : 'at least'} ${usual} trials (--trials)`,
    ],
    [counts.length - cheap, `up to ${most} trials`],
    [
      open.length - counts.length - drowned,
      `steadier trials (${ofProgram ? 'a longer run' : 'more --cycles'}, or a quieter machine)`,
    ],
    [
      drowned,
      `pauses above the noise floor (a larger ${ofProgram ? 'heap' : '--live'}, or a quieter machine)`,
    ],
  ] as const;
  const wanted = cures.filter(([count]) => count > 0);
  const needs = wanted.map(([count, cure]) =>
    wanted.length === 1 ? cure : `${cure} for ${count}`,
  );
  if (needs.length === 0) return [];
  return [`To settle ${plural(open.length, 'inconclusive figure')}: ${needs.join('; ')}.`];
}

/** The legend, a line for each contestant, the winners and the advice. */
export function verdictText(standings: Standings): string {
  if (standings.ratios.length === 0) return NO_RIVAL;
  return [
    legendOf(standings),
    ...clausesOf(standings).map(({ label, clauses }) => `${label}: ${clauses.join(', ')}`),
    ...winsOf(standings),
    ...adviceOn([standings]),
  ].join('\n');
}
