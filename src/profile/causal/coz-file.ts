// Coz's profile format: tab-separated records, times in nanoseconds.
import { escapeControls } from '../../base/terminal-text.js';
import type { Experiment } from './protocol.js';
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

function experimentRecords({ percent, durationNs, delayNs, counts }: Experiment, selected: string) {
  const speedup = (percent / 100).toFixed(2);
  // Coz samples every millisecond. This is the same count, where the delay tells it.
  const samples = percent > 0 ? ((delayNs / percent) * 100) / 1e6 : 0;
  const header = (duration: number) =>
    record('experiment', { selected, speedup, duration, 'selected-samples': samples });
  const throughput = counts
    .filter(({ departures }) => departures === undefined)
    .map(({ point, visits }) => record('throughput-point', { name: point, delta: visits }));
  // The viewer wants a whole number of requests in flight, and averages it by duration. So a mean of
  // 2.3 is written as two parts: 70% of the time with 2, and 30% with 3.
  const latency = counts.map(({ point: name, timeNs, visits, departures }) => {
    if (departures === undefined || durationNs < 1) return '';
    const mean = Math.max(0, timeNs) / durationNs;
    const part = (share: number, arrivals: number, departures: number, difference: number) =>
      header(durationNs * share) +
      record('latency-point', { name, arrivals, departures, difference });
    const [came, went] = [visits, departures].map((count) => Math.round(count * (mean % 1)));
    const lower = part(1 - (mean % 1), visits - came, departures - went, Math.floor(mean));
    return mean % 1 > 0 ? lower + part(mean % 1, came, went, Math.ceil(mean)) : lower;
  });
  return throughput.length > 0 ? [header(durationNs), ...throughput, ...latency] : latency;
}

/** One run. The viewer ignores `program`, which is the fingerprint of what was profiled. */
export function formatCoz(
  experiments: readonly Experiment[],
  startedAt: Date,
  program: string,
): string {
  const labelOf = labeller(experiments);
  return [
    record('startup', { time: `${startedAt.getTime()}000000`, program }),
    ...experiments.flatMap((each) => experimentRecords(each, labelOf(each.candidate))),
    record('runtime', { time: (Date.now() - startedAt.getTime()) * 1e6 }),
  ].join('');
}
