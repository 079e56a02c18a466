// Runs in the report's page. It draws what chart.ts describes, and switches between cells.
const { uPlot } = globalThis;

const FONT = '12px system-ui, sans-serif';
const HEIGHT_PX = 280;
const FEW_POINTS = 20;

const themed = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const colourOf = (name) => themed(`series-${name}`) || themed('series-other');

const digits = (value, count = 3) => String(Number(value.toPrecision(count)));

/** Writes a value in the largest of `units` that it reaches. */
const scaled = (base, first, units) => (value) => {
  const reached = Math.floor(Math.log(Math.abs(value) / first) / Math.log(base) + 1e-9);
  const power = Math.min(Math.max(reached, 0), units.length - 1);
  const amount = value / first / base ** power;
  return value === 0 ? '0' : digits(amount, Math.abs(amount) >= 1000 ? 4 : 3) + units[power];
};

const FORMATS = {
  ms: scaled(1000, 1e-6, [' ns', ' µs', ' ms', ' s']),
  bytes: scaled(1024, 1, [' B', ' KiB', ' MiB', ' GiB']),
  percent: (value) => `${digits(value)}%`,
  factor: (value) => `${digits(value)}×`,
  nines: (value) => `${digits(100 - 100 / 10 ** value, 2 + Math.floor(value))}%`,
};
const formatFor = (axis) => FORMATS[axis.unit] ?? scaled(1000, 1, ['', 'k', 'M', 'G']);

/** Powers of ten, with more between them where there is room. */
function logTicks(min, max) {
  const decades = Math.log10(max / min);
  const leads = decades < 1 ? [1, 1.5, 2, 3, 5, 7] : decades < 2.5 ? [1, 2, 5] : [1];
  const ticks = [];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; power++) {
    for (const lead of leads) ticks.push(lead * 10 ** power);
  }
  return ticks.filter((tick) => tick >= min && tick <= max);
}

function ticksFor(axis, xs) {
  if (axis.ticksAtPoints) return { splits: () => xs };
  if (axis.log) return { splits: (_plot, _index, min, max) => logTicks(min, max) };
  if (axis.unit === 'nines') return { incrs: [1, 2], space: 60 };
  if (axis.unit === 'bytes') return { incrs: Array.from({ length: 44 }, (_, i) => 2 ** i) };
  return {};
}

/** Leaves out the labels on a crowded x axis that would run into the one before. */
function uncrowded(plot, ticks) {
  let lastPx = -Infinity;
  return ticks.map((tick) => {
    const px = plot.valToPos(tick, 'x');
    if (px - lastPx < 46) return null;
    lastPx = px;
    return tick;
  });
}

function axisOptions(axis, scale, xs) {
  const line = { stroke: themed('rule'), width: 1 };
  return {
    scale,
    side: { x: 2, y: 3, right: 1 }[scale],
    label: axis.label,
    labelFont: FONT,
    labelSize: 18,
    font: FONT,
    size: { x: 32, y: 62, right: 46 }[scale],
    stroke: themed('quiet'),
    grid: { ...line, show: scale !== 'right' },
    ticks: { ...line, size: 4 },
    filter: scale === 'x' && axis.ticksAtPoints ? uncrowded : (_plot, ticks) => ticks,
    values: (_plot, ticks) => ticks.map((tick) => (tick === null ? '' : formatFor(axis)(tick))),
    ...ticksFor(axis, xs),
  };
}

function xRange(axis, min, max) {
  if (axis.log) return [min / 1.15, max * 1.15];
  const margin = min === max ? Math.abs(min) || 1 : (max - min) / 50;
  return [min - margin, max + margin];
}

function yRange(axis, min, max) {
  if (axis.log) return [min / 1.6, max * 1.6];
  const top = axis.max ?? (max > 0 ? max : 1);
  return [Math.min(0, min), top * 1.06];
}

function scaleOptions(axis, rangeOf, values) {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  return { time: false, distr: axis.log ? 3 : 1, range: () => rangeOf(axis, min, max) };
}

const legendValue = (axis) => (_plot, value) => (value == null ? '' : formatFor(axis)(value));

function seriesOptions(series, chart) {
  const stroke = colourOf(series.colour);
  return {
    label: series.label,
    scale: series.onRightAxis ? 'right' : 'y',
    value: legendValue(series.onRightAxis ? chart.rightY : chart.y),
    stroke,
    width: series.points.length > FEW_POINTS ? 1.5 : 2,
    dash: series.dashed ? [6, 4] : undefined,
    spanGaps: true,
    points: { show: series.points.length <= FEW_POINTS && !chart.spans, size: 6, fill: stroke },
    ...(series.stepped && { paths: uPlot.paths.stepped({ align: -1 }) }),
  };
}

/** Lines have their own x values, so the legend reads each at its nearest point. */
function nearestPoint(plot, seriesIndex, index) {
  const values = plot.data[seriesIndex];
  for (let away = 0; away < values.length; away++) {
    if (values[index - away] != null) return index - away;
    if (values[index + away] != null) return index + away;
  }
  return index;
}

function drawSpans(plot, spans) {
  const { ctx, bbox } = plot;
  const ratio = uPlot.pxRatio;
  let freeFromPx = 0;
  ctx.save();
  ctx.font = FONT.replace('12px', `${11 * ratio}px`);
  ctx.textAlign = 'left';
  ctx.textBaseline = 'bottom';
  for (const span of spans) {
    const [left, right] = [span.from, span.to].map((x) =>
      plot.valToPos(Math.min(Math.max(x, plot.scales.x.min), plot.scales.x.max), 'x', true),
    );
    ctx.fillStyle = themed(span.label.split(' ')[0]);
    ctx.fillRect(left, bbox.top, Math.max(right - left, 1.5 * ratio), bbox.height);
    // The capture is a sliver, so its name ends at it. The others are named over their middles.
    const width = ctx.measureText(span.label).width;
    const x = Math.max(
      freeFromPx,
      span.label === 'capture' ? right - width : (left + right - width) / 2,
    );
    ctx.fillStyle = themed('quiet');
    ctx.fillText(span.label, x, bbox.top - 2 * ratio);
    freeFromPx = x + width + 8 * ratio;
  }
  ctx.restore();
}

/** Shades the range of the trials around each line that has one. */
function drawBands(plot, allSeries) {
  const { ctx } = plot;
  ctx.save();
  ctx.globalAlpha = 0.16;
  for (const [index, { points, colour }] of allSeries.entries()) {
    if (!plot.series[index + 1].show) continue;
    const edge = (end) => points.map((point) => [point[0], point[end] ?? point[1]]);
    ctx.beginPath();
    for (const [x, y] of [...edge(2), ...edge(3).reverse()]) {
      ctx.lineTo(plot.valToPos(x, 'x', true), plot.valToPos(y, 'y', true));
    }
    ctx.fillStyle = colourOf(colour);
    if (points.some((point) => point.length > 2)) ctx.fill();
  }
  ctx.restore();
}

function plotInto(element, chart) {
  const column = (points, index) => points.map((point) => point[index]);
  const data = uPlot.join(chart.series.map(({ points }) => [column(points, 0), column(points, 1)]));
  const valuesOn = (right) =>
    chart.series.flatMap((each) =>
      Boolean(each.onRightAxis) === right ? each.points.flatMap(([, ...ys]) => ys) : [],
    );
  const scales = {
    x: scaleOptions(chart.x, xRange, data[0]),
    y: scaleOptions(chart.y, yRange, valuesOn(false)),
    ...(chart.rightY && { right: scaleOptions(chart.rightY, yRange, valuesOn(true)) }),
  };
  const axisOf = { x: chart.x, y: chart.y, right: chart.rightY };
  const options = {
    width: element.clientWidth,
    height: HEIGHT_PX,
    padding: [chart.spans ? 20 : 10, chart.rightY ? 0 : 22, 0, 0],
    scales,
    axes: Object.keys(scales).map((scale) => axisOptions(axisOf[scale], scale, data[0])),
    series: [
      { label: chart.x.label, value: legendValue(chart.x) },
      ...chart.series.map((series) => seriesOptions(series, chart)),
    ],
    cursor: { y: false, drag: { x: false }, dataIdx: nearestPoint },
    legend: {
      // A dashed line's marker is hollow.
      markers: {
        width: 2,
        fill: ({ series }, index) => (series[index].dash ? null : series[index].stroke()),
      },
    },
    hooks: {
      drawClear: [(plot) => drawSpans(plot, chart.spans ?? [])],
      drawAxes: [(plot) => drawBands(plot, chart.series)],
    },
  };
  return new uPlot(options, data, element);
}

const plots = new Map();

/** A hidden chart has no width, and waits until it is shown. */
function fit(element) {
  const width = element.clientWidth;
  if (width === 0 || plots.get(element)?.width === width) return;
  if (plots.has(element)) plots.get(element).setSize({ width, height: HEIGHT_PX });
  else plots.set(element, plotInto(element, JSON.parse(element.dataset.chart)));
}

const charts = [...document.querySelectorAll('.chart')];
const chooser = document.getElementById('cell');

function refresh() {
  for (const part of chooser ? document.querySelectorAll('[data-cells]') : []) {
    part.hidden = !part.dataset.cells.split(' ').includes(chooser.value);
  }
  for (const chart of charts) fit(chart);
}

function repaint() {
  for (const swatch of document.querySelectorAll('[data-colour]')) {
    swatch.style.color = colourOf(swatch.dataset.colour);
  }
  for (const plot of plots.values()) plot.destroy();
  plots.clear();
  refresh();
}

chooser?.addEventListener('change', refresh);
addEventListener('resize', refresh);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', repaint);
repaint();
// Drawing may have brought on a scroll bar, which narrows the page without a resize event.
refresh();
