// A chart travels as JSON in an attribute of its figure. assets/page.js draws it.
import { html, type Markup } from './markup.js';

export interface Axis {
  /** The label names the unit, unless the ticks carry it. */
  readonly label: string;
  /** How ticks are written. `nines` is a percentile p, plotted as -log10(1 - p / 100). */
  readonly unit?: 'ms' | 'bytes' | 'percent' | 'factor' | 'nines';
  readonly log?: boolean;
  /** Puts the ticks at the data's own values, for a sweep. */
  readonly ticksAtPoints?: boolean;
  readonly max?: number;
}

/** With `low` and `high`, a band is drawn around the line. */
export type Point = readonly [x: number, y: number, ...spread: [] | [low: number, high: number]];

export interface Series {
  readonly label: string;
  /** A collector's name or `spare-N`, whose colour the style sheet holds. Anything else is grey. */
  readonly colour: string;
  readonly points: readonly Point[];
  readonly dashed?: boolean;
  /** Each value holds from the point before it. */
  readonly stepped?: boolean;
  readonly onRightAxis?: boolean;
}

export interface Chart {
  readonly title: string;
  readonly note?: string;
  readonly x: Axis;
  readonly y: Axis;
  readonly rightY?: Axis;
  readonly series: readonly Series[];
  /** Shaded stretches of the x axis. */
  readonly spans?: readonly {
    readonly label: string;
    readonly from: number;
    readonly to: number;
  }[];
}

const fits = (value: number, axis: Axis) => Number.isFinite(value) && (value > 0 || !axis.log);
const rounded = (value: number) => Number(value.toPrecision(6));

/** The figure is null unless some line has `leastPoints` to draw. */
export function chartFigure({ title, note, ...chart }: Chart, leastPoints = 1): Markup | null {
  const series = chart.series
    .map((each) => ({
      ...each,
      points: each.points
        .filter(([x, y]) => fits(x, chart.x) && fits(y, chart.y))
        .map((point) => point.slice(0, fits(point[2] ?? 1, chart.y) ? 4 : 2).map(rounded))
        .sort((a, b) => a[0] - b[0]),
    }))
    .filter(({ points }) => points.length > 0);
  if (!series.some(({ points }) => points.length >= leastPoints)) return null;
  return html`<figure>
<figcaption><h3>${title}</h3>${note && html`<p>${note}</p>`}</figcaption>
<div class="chart" role="img" aria-label="${title}: ${chart.y.label} by ${chart.x.label}" data-chart="${JSON.stringify({ ...chart, series })}"></div>
</figure>`;
}
