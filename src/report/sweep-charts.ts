import { lineFor } from './cell-charts.js';
import type { Axis, Chart, Point, Series } from './chart.js';
import type { ContestantSummary } from './contestant-summary.js';
import { METRICS } from './metrics.js';
import type { CellSummary } from './summary.js';
import { CROSSOVER_METRICS, contestantIn, lineUp, type Sweep } from './sweeps.js';

function axisOf({ dimension, steps }: Sweep): Axis {
  const [least, most] = [steps[0].value, steps[steps.length - 1].value];
  const log = least > 0 && most >= 4 * least;
  const { name, unitName, unit } = dimension;
  return { label: unitName ? `${name} (${unitName})` : name, unit, log, ticksAtPoints: true };
}

function linesOf(
  sweep: Sweep,
  read: (contestant: ContestantSummary, summary: CellSummary) => number,
): Series[] {
  return lineUp(sweep).labels.map((label) => {
    const found = sweep.steps.flatMap(({ value, summary }) => {
      const contestant = contestantIn(summary, label);
      return contestant ? { summary, point: [value, read(contestant, summary)] as Point } : [];
    });
    return lineFor(
      found[0].summary,
      label,
      found.map(({ point }) => point),
    );
  });
}

export function pauseChart(sweep: Sweep): Chart {
  const hint = 'This run has one size: a list, such as --live 64m,256m,1g, draws the lines.';
  return {
    title: 'Pause against heap size',
    note: `The longest pause (${sweep.constant}). ${sweep.steps.length > 1 ? 'Lower is better.' : hint}`,
    x: axisOf(sweep),
    y: { label: 'longest pause', unit: 'ms', log: true },
    series: linesOf(sweep, (contestant) => contestant.longestPauseMs.median),
  };
}

/** Each contestant as a multiple of the reference: a line that passes 1× is a crossover. */
export function crossoverCharts(sweep: Sweep): Chart[] {
  const { reference, referenceIn } = lineUp(sweep);
  return CROSSOVER_METRICS.map((name) => {
    const { title, higherIsBetter } = METRICS[name];
    return {
      title: `By ${sweep.dimension.name}: ${title}`,
      note: `${higherIsBetter ? 'Above' : 'Below'} 1× is better than ${reference}.`,
      x: axisOf(sweep),
      y: { label: `${title} against ${reference}`, unit: 'factor', log: !higherIsBetter },
      series: linesOf(
        sweep,
        (own, summary) =>
          (own[name]?.median ?? Number.NaN) /
          (contestantIn(summary, referenceIn(summary))?.[name]?.median ?? 0),
      ),
    };
  });
}
