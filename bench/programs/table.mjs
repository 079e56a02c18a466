// One Markdown table of the jobs' result files, with medians over the trials.

import { PROGRAM_COLLECTORS } from '../../dist/bench/programs/environment.js';
import { largest, median } from '../../dist/bench/statistics/statistics.js';
import { formatNumber, plural } from '../../dist/formats/numbers.js';
import { markdownTable } from '../markdown-table.mjs';

const MiB = 2 ** 20;

const FIGURES = {
  'Longest automatic pause, ms': (trial) => trial.longestPauseMs,
  'Time, s': (trial) => trial.elapsedMs / 1000,
  'Peak memory, MiB': (trial) => trial.peakMemoryBytes / MiB,
};

const SERVER_FIGURES = {
  'Worst latency, ms': (trial) => trial.underLoad.latency.maxMs,
  'p99, ms': (trial) => trial.underLoad.latency.p99Ms,
  'Longest automatic pause, ms': (trial) => trial.longestPauseMs,
  'Peak memory, MiB': (trial) => trial.peakMemoryBytes / MiB,
};

const isServer = ({ results: { trials, failures } }) => Boolean((trials[0] ?? failures[0]).load);

function figure(trials, collector, read) {
  const own = trials.filter((trial) => trial.collector === collector);
  return own.length === 0 ? 'failed' : formatNumber(median(own.map(read)));
}

const mostLiveMiB = (trial) => largest(trial.cycles.map((cycle) => cycle.liveBytes)) / MiB;

function row({ title, results: { trials } }, figures) {
  const sideBySide = (read) =>
    PROGRAM_COLLECTORS.map((collector) => figure(trials, collector, read)).join(' / ');
  return [title, figure(trials, 'stw', mostLiveMiB), ...Object.values(figures).map(sideBySide)];
}

function notes({ title, results: { trials, failures, warnings } }) {
  const explicit = PROGRAM_COLLECTORS.map((collector) =>
    figure(trials, collector, (trial) => trial.program.longestExplicitPauseMs ?? 0),
  );
  const rate = trials[0]?.underLoad?.rate;
  const asks = trials.some((trial) => trial.program.longestExplicitPauseMs !== null);
  return [
    ...(asks ? [`It also asks for collections, the longest of ${explicit.join(' / ')} ms.`] : []),
    ...(rate ? [`It got ${formatNumber(rate)} requests a second.`] : []),
    ...failures.map(({ label, message }) => `\`${label}\` failed. ${message}`),
    ...warnings,
  ].map((note) => `- ${title}. ${note}`);
}

export function toMarkdown(runs, trials) {
  const { machine } = runs[0].results;
  const heading =
    `Each cell is ${PROGRAM_COLLECTORS.map((name) => `\`${name}\``).join(' / ')}, ` +
    `the median of ${plural(trials, 'trial')}. ${machine.cpu}, ${machine.cores} cores, ${machine.os}.`;
  const tableOf = (some, figures) =>
    some.length === 0
      ? []
      : markdownTable(
          ['Job', 'Live, MiB', ...Object.keys(figures)],
          some.map((run) => row(run, figures)),
        );
  const tables = [
    tableOf(
      runs.filter((run) => !isServer(run)),
      FIGURES,
    ),
    tableOf(runs.filter(isServer), SERVER_FIGURES),
  ];
  return [heading, ...tables.flat(), runs.flatMap(notes).join('\n')].join('\n\n').trimEnd();
}
