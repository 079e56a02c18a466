// A cell's standings, in words.

import { groupBy } from '../../base/group-by.js';
import { listed, plural } from '../../formats/numbers.js';
import { type Contest, leadersOn, rivalsIn, type Standings, topicsOf } from './standings.js';

/** Names who leads on each topic, where that is at most half of the field. */
function leadsIn(contest: Contest): { topic: string; who: string; verb: string }[] {
  const rivals = rivalsIn(contest).map(({ label }) => label);
  return topicsOf(contest).flatMap(({ name, metric }) => {
    const { labels, earned, settled } = leadersOn(metric, contest);
    if (labels.length === 0 || !earned || labels.length > Math.ceil(rivals.length / 2)) return [];
    const leaders = rivals.filter((label) => labels.includes(label));
    const verb = settled && leaders.length > 1 ? 'are' : 'is';
    return { topic: name, who: listed(leaders, settled ? 'and' : 'or'), verb };
  });
}

/** The verdict's sentence, without its full stop. Of several cells, it says what holds in all. */
export function bestOf(cells: readonly Contest[]): string {
  const contests = cells.filter((cell) => rivalsIn(cell).length > 1);
  if (contests.length === 0) return 'there is no second collector to compare with';
  const [first, ...others] = contests.map(leadsIn);
  const leads = first.filter(({ topic, who }) =>
    others.every((each) => each.some((lead) => lead.topic === topic && lead.who === who)),
  );
  const everywhere = contests.length < cells.length ? ' wherever two finished' : ' throughout';
  const scope = cells.length > 1 ? everywhere : '';
  if (leads.length === 0) return `no collector is clearly best on any figure${scope}`;
  const clauses = groupBy(leads, ({ who }) => who).map((won, place) => {
    const [{ who, verb }] = won;
    const topics = listed(won.map(({ topic }) => topic));
    return place === 0 ? `${who} ${verb} best${scope} on ${topics}` : `${who} on ${topics}`;
  });
  return clauses.join('; ');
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
      `figures above the noise floor (a larger ${ofProgram ? 'heap' : '--live'}, or a quieter machine)`,
    ],
  ] as const;
  const wanted = cures.filter(([count]) => count > 0);
  const needs = wanted.map(([count, cure]) =>
    wanted.length === 1 ? cure : `${cure} for ${count}`,
  );
  if (needs.length === 0) return [];
  return [`To settle ${plural(open.length, 'inconclusive figure')}: ${needs.join('; ')}.`];
}
