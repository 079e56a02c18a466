import { groupBy } from '../../base/group-by.js';
import type { Axis, Chart, Point, Series } from '../../formats/html/chart.js';
import { lineFor, spreadAt } from './cell-charts.js';
import type { ContestantSummary } from './contestant-summary.js';
import { METRICS } from './metrics.js';
import { referenceOf, rivalsIn, type Topic, topicsOf } from './standings.js';
import type { CellSummary } from './summary.js';
import { describeReference, type Sweep } from './sweeps.js';

function axisOf({ dimension, steps }: Sweep): Axis {
  const [least, most] = [steps[0].value, steps[steps.length - 1].value];
  const log = least > 0 && most >= 4 * least;
  const { name, unitName, unit } = dimension;
  return { label: unitName ? `${name} (${unitName})` : name, unit, log, ticksAtPoints: true };
}

function linesOf(
  { steps }: Sweep,
  pointOf: (contestant: ContestantSummary, value: number, summary: CellSummary) => Point,
): Series[] {
  const all = steps.flatMap(({ value, summary }) =>
    rivalsIn(summary).map((c) => ({ label: c.label, summary, point: pointOf(c, value, summary) })),
  );
  return groupBy(all, ({ label }) => label).map((group) =>
    lineFor(
      group[0].summary,
      group[0].label,
      group.map(({ point }) => point),
    ),
  );
}

const SPREAD = 'Bands span the trials.';

/** Plots times and not ratios, since the chart is to show how they grow. */
function timeChart(sweep: Sweep, { metric, name, title }: Topic): Chart {
  return {
    title: `By ${sweep.dimension.name}: ${name}`,
    note: `Lower is better. ${SPREAD}`,
    x: axisOf(sweep),
    y: { label: title, unit: 'ms', log: true },
    series: linesOf(sweep, (own, value) => spreadAt(value, own[metric]?.samples ?? [])),
  };
}

/** Each contestant as a multiple of the reference: a line that passes 1× is a crossover. */
function ratioChart(sweep: Sweep, { metric, name }: Topic): Chart {
  const reference = describeReference(sweep.steps.map(({ summary }) => summary));
  return {
    title: `By ${sweep.dimension.name}: ${name}`,
    note: `${METRICS[metric].higherIsBetter ? 'Above' : 'Below'} 1× is better than ${reference}. ${SPREAD}`,
    x: axisOf(sweep),
    y: { label: `${name} against ${reference}`, unit: 'factor' },
    series: linesOf(sweep, (own, value, summary) => {
      const isReference = [...summary.against.values()].includes(own.label);
      const held = isReference ? own : referenceOf(summary, own.label);
      const unit = held?.[metric]?.median ?? Number.NaN;
      return spreadAt(value, own[metric]?.samples.map((sample) => sample / unit) ?? []);
    }),
  };
}

/** A snapshot's copies could have been heap, so collectors are best read off at one peak. */
function memoryTradeChart(sweep: Sweep): Chart {
  return {
    title: 'Throughput for the memory taken',
    note: `Compare the lines at one peak memory. Higher is better. ${SPREAD}`,
    x: { label: 'peak memory', unit: 'bytes' },
    y: { label: 'operations per second' },
    series: linesOf(sweep, (own) => spreadAt(own.peakMemoryBytes.median, own.opsPerSecond.samples)),
  };
}

export function sweepCharts(sweep: Sweep): Chart[] {
  const topics = topicsOf(sweep.steps[0].summary);
  const trades = sweep.dimension.setsLimit && topics.some((t) => t.metric === 'opsPerSecond');
  return [
    ...topics.map((topic) =>
      METRICS[topic.metric].setByOneStall ? timeChart(sweep, topic) : ratioChart(sweep, topic),
    ),
    ...(trades ? [memoryTradeChart(sweep)] : []),
  ];
}
