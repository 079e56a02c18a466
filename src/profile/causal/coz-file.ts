// Coz's profile format: tab-separated records, times in nanoseconds. Runs append.
import { readFileSync, statSync } from 'node:fs';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { escapeControls } from '../../base/terminal-text.js';
import { checkWritable } from '../../experiment/output-file.js';
import type { Experiment, Requests } from './protocol.js';
import { labeller } from './ranking.js';

/** Tabs and line ends would split a record, and the viewer takes some names for HTML or for code. */
function safeName(name: string): string {
  const text = escapeControls(name).replaceAll('<', '‹').replaceAll('>', '›');
  return text in Object.prototype ? `${text}()` : text;
}

function record(type: string, fields: Record<string, string | number>): string {
  const pairs = Object.entries(fields).map(
    ([key, value]) => `${key}=${typeof value === 'string' ? safeName(value) : Math.round(value)}`,
  );
  return `${[type, ...pairs].join('\t')}\n`;
}

type Header = (durationNs: number) => string;

/**
 * The viewer wants a whole number of requests in flight, and averages it by duration. So a mean of
 * 2.3 is written as two parts: 70% of the time with 2, and 30% with 3.
 */
function latencyRecords(header: Header, durationNs: number, name: string, counts: Requests) {
  if (durationNs < 1) return '';
  const mean = Math.max(0, counts.inFlightNs) / durationNs;
  const share = mean % 1;
  const part = (ns: number, arrivals: number, departures: number, difference: number) =>
    header(ns) + record('latency-point', { name, arrivals, departures, difference });
  const arrivals = Math.round(counts.arrivals * share);
  const departures = Math.round(counts.departures * share);
  const rest = [counts.arrivals - arrivals, counts.departures - departures] as const;
  return (
    part(durationNs * (1 - share), ...rest, Math.floor(mean)) +
    (share > 0 ? part(durationNs * share, arrivals, departures, Math.ceil(mean)) : '')
  );
}

function experimentRecords(experiment: Experiment, selected: string): string {
  const { percent, durationNs, delayNs, visits, requests } = experiment;
  const header: Header = (duration) =>
    record('experiment', {
      selected,
      speedup: (percent / 100).toFixed(2),
      duration,
      // Coz samples every millisecond. This is the same count, where the delay tells it.
      'selected-samples': percent > 0 ? ((delayNs / percent) * 100) / 1e6 : 0,
    });
  const points = [...visits].map(([name, delta]) => record('throughput-point', { name, delta }));
  return [
    points.length > 0 ? header(durationNs) + points.join('') : '',
    ...[...requests].map(([name, counts]) => latencyRecords(header, durationNs, name, counts)),
  ].join('');
}

export function formatCoz(
  experiments: readonly Experiment[],
  startedAt: Date,
  elapsedMs: number,
): string {
  const labelOf = labeller(experiments);
  return [
    record('startup', { time: `${startedAt.getTime()}000000` }),
    ...experiments.map((each) => experimentRecords(each, labelOf(each.candidate))),
    record('runtime', { time: elapsedMs * 1e6 }),
  ].join('');
}

/** Whether the file holds earlier runs. Throws if it cannot be added to, or is something else. */
export function checkCozFile(path: string): boolean {
  checkWritable(path);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const start = readFileSync(path).toString('utf8', 0, 32);
  if (start === '' || /^(startup\t|\{"type":)/.test(start)) return start !== '';
  throw new InvalidArgumentError(
    `${describe(path)} exists and is not a Coz profile, so nothing can be added to it.`,
  );
}
