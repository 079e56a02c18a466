import { type Chart, chartFigure, type Point } from '../../formats/html/chart.js';
import { html } from '../../formats/html/markup.js';
import { renderPage } from '../../formats/html/page-shell.js';
import { tableOf } from '../../formats/html/table.js';
import { plural } from '../../formats/numbers.js';
import { kindOf } from './protocol.js';
import type { Curve, Ranking } from './ranking.js';
import type { CausalProfile } from './record.js';
import { formatGain, LEGEND, rankingTable } from './tables.js';

const KINDS = { phase: 'A phase of the collector', region: 'A region', function: 'A function' };

/** `side` is 0 for the estimate, and -1 or 1 for an end of its interval. */
function pointsOf({ gains }: Curve, side: number): Point[] {
  const points = [...gains].flatMap(([percent, { value, margin }]): Point[] => {
    if (side !== 0 && margin === null) return [];
    // No more than all of the time can be saved, and a wide interval must not flatten the curve.
    return [[percent, 100 * Math.max(-1, Math.min(1, value + side * (margin ?? 0)))]];
  });
  return points.length > 0 ? [[0, 0], ...points] : [];
}

function chartOf(curve: Curve, max: number): Chart {
  const { label, candidate, meanGain, experiments } = curve;
  return {
    title: label,
    note: `${KINDS[kindOf(candidate)]}. Mean gain ${formatGain(meanGain)}, from ${plural(experiments, 'experiment')}.`,
    x: { label: 'Speed-up', unit: 'percent' },
    y: { label: 'Time saved', unit: 'percent', max },
    series: [
      { label: 'Predicted', colour: 'fork', points: pointsOf(curve, 0) },
      { label: '95% interval: low', colour: 'other', dashed: true, points: pointsOf(curve, -1) },
      { label: 'high', colour: 'other', dashed: true, points: pointsOf(curve, 1) },
    ],
  };
}

function sectionOf(ranking: Ranking) {
  // One scale for all, so that a flat curve looks flat.
  const highs = ranking.curves.flatMap((curve) => [...pointsOf(curve, 0), ...pointsOf(curve, 1)]);
  const max = Math.max(10, ...highs.map(([, gain]) => gain));
  const figures = ranking.curves.map((curve) => chartFigure(chartOf(curve, max)));
  return html`<section>${tableOf(rankingTable(ranking))}
<p class="quiet">${LEGEND}</p><div class="figures">${figures}</div></section>`;
}

export function renderCausalPage(subject: string, profile: CausalProfile): string {
  const problems = profile.problems.map((problem) => html`<li>${problem}</li>`);
  return renderPage(
    `Causal profile of ${subject}`,
    html`<h1>What would be gained if this were faster?</h1>
<p class="quiet">${subject}, in ${plural(profile.runs, 'run')}</p>
${problems.length > 0 && html`<ul class="problems">${problems}</ul>`}
${profile.rankings.map(sectionOf)}`,
  );
}
