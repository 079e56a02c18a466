// Prints a run as Markdown: a table for each memory setting, the ratios, and the mark times.
import { formatSize } from '../../dist/base/sizes.js';
import { isBaseline, isV8 } from '../../dist/bench/results/roles.js';
import { formatMs, formatNumber, plural } from '../../dist/formats/numbers.js';
import { markdownTable } from '../markdown-table.mjs';
import { noiseFloorMs, rowsOf } from './rows.mjs';

const SETTINGS = {
  limit: "At forkmark's heap limit",
  peak: "At forkmark's peak memory",
  ample: 'With ample memory',
};

const shown = (value, format) => (value === null ? '' : format(value));
const times = (a, b) => (a === null || b === null ? '' : `${formatNumber(a / b)}×`);

const isRival = (row) => row.peer !== undefined || isV8(row);
const nameOf = (row) => (row.peer ? row.label : isV8(row) ? 'V8' : `\`${row.label}\``);

const heapOf = (row) => (row.limitBytes ? ` in ${formatSize(row.limitBytes)}` : '');

function figures(rows) {
  return markdownTable(
    ['Collector', 'Heap limit', 'Worst operation', 'p99.9', 'k ops/s', 'Peak memory', 'Cycles'],
    rows.map((row) => [
      nameOf(row),
      row.trials === 0 && !row.peer ? '' : row.limitBytes ? formatSize(row.limitBytes) : 'none',
      row.trials === 0 ? 'failed' : formatMs(row.worstMs),
      shown(row.p999Ms, formatMs),
      shown(row.opsPerSecond, (value) => formatNumber(value / 1000)),
      shown(row.peakMemoryBytes, formatSize),
      shown(row.cycles, formatNumber),
    ]),
  );
}

function ratios(rows) {
  const finished = rows.filter((row) => row.trials > 0);
  const rivals = finished.filter(isRival);
  if (rivals.length === 0) return [];
  const [steadiest] = rivals.toSorted((a, b) => a.worstMs - b.worstMs);
  const heads = rivals.map((rival) => `Throughput ÷ ${nameOf(rival)}`);
  const lines = finished
    .filter((row) => !isRival(row))
    .map((row) => [
      nameOf(row),
      times(row.worstMs, steadiest.worstMs),
      ...rivals.map((rival) => times(row.opsPerSecond, rival.opsPerSecond)),
    ]);
  return [
    markdownTable(['Ratio', `Worst operation ÷ best peer (${nameOf(steadiest)})`, ...heads], lines),
  ];
}

function marks(rows) {
  const [baseline] = rows
    .filter((row) => isBaseline(row) && row.markMs)
    .sort((a, b) => b.opsPerSecond - a.opsPerSecond);
  const ours = baseline?.markMs;
  const theirs = rows.find((row) => row.variant === 'serial')?.markMs;
  if (!ours || !theirs) return [];
  const line = ['Median over all cycles', formatMs(ours), formatMs(theirs), times(theirs, ours)];
  return [
    '### A full mark on one thread',
    markdownTable(['Mark', nameOf(baseline), 'Boehm', `Boehm ÷ ${nameOf(baseline)}`], [line]),
  ];
}

function heading(run) {
  const { machine, trials } = run;
  if (trials.length === 0) return 'No trial finished.';
  const [{ liveBytes, operations }] = trials;
  const rounds = Math.max(...trials.map((trial) => trial.round));
  return (
    `Tree, ${formatSize(liveBytes)} live, ${operations.toLocaleString('en-US')} operations, ` +
    `median of ${plural(rounds, 'trial')}. ` +
    `${machine.cpu}, ${machine.cores} cores, ${machine.os}, Node ${machine.node}. ` +
    `Noise floor: ${formatMs(noiseFloorMs(run))}.`
  );
}

export function toMarkdown(run) {
  const rows = rowsOf(run);
  const sections = Object.entries(SETTINGS)
    .filter(([memory]) => memory === 'limit' || rows.some((row) => row.memory === memory))
    .flatMap(([memory, title]) => {
      const present = rows.filter((row) => row.memory === memory || row.memory === 'any');
      return [`### ${title}`, figures(present), ...ratios(present)];
    });
  const failures = rows
    .filter((row) => row.failure !== undefined)
    .map((row) => `${nameOf(row)}${heapOf(row)} failed: ${row.failure} (${row.trials} finished).`);
  const idle = rows
    .filter((row) => row.cycles === 0)
    .map((row) => `${nameOf(row)}${heapOf(row)} completed no cycle, which flatters it.`);
  const notes = [...failures, ...idle, ...run.warnings];
  return [heading(run), ...sections, ...marks(rows), ...notes].join('\n\n');
}
