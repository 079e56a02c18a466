import type { StdioOptions } from 'node:child_process';
import { describe } from '../../base/describe.js';
import { UnsupportedError } from '../../base/errors.js';
import { sum } from '../../measure/statistics.js';
import { groupBy } from '../../report/summary.js';
import type { ThreadId } from '../launch/folder.js';
import { launch, type Run, type Subject } from '../launch/launch.js';
import { processCpu, type Sighting, Sightings } from './other-threads.js';
import type { Report, ThreadReport } from './preload.js';
import { buildProfile, NOISE_US, threadName } from './profile.js';
import { hasSignalMethod, type SamplingSettings } from './sampler.js';
import type { SourceMaps } from './source-maps.js';

/** A program other than Node that takes less than this is shown, but not warned of. */
const NOTABLE_US = 200_000;

const totalUs = (sightings: readonly Sighting[]) => sum(sightings.map(({ cpuUs }) => cpuUs));

function warningsOf({ reports, unfinished }: Run<Report>, unsampled: Sighting[]): string[] {
  const name = ({ threadId, pid }: ThreadId) => `${threadName(threadId)} of process ${pid}`;
  const lost = unfinished.map(
    (thread) =>
      `No samples from ${name(thread)}: it crashed, was killed outright, was blocked in native ` +
      'code at the end, could not write to the temporary folder, or is still running.',
  );
  const partial = reports.flatMap((report) => {
    if ('failure' in report) return [`No samples from ${name(report)}: ${report.failure}`];
    const minutes = Math.round(((report.log.timesUs.at(-1) ?? 0) - report.log.timesUs[0]) / 60e6);
    if (!report.log.full) return [];
    return [`CPU time for ${name(report)} stops after ${minutes} minutes. Raise --interval.`];
  });
  const explained = new Set([...reports, ...unfinished].map(({ pid }) => pid));
  const strangers = unsampled.filter(({ pid }) => !explained.has(pid));
  const foreign = groupBy(strangers, (each) => each.name).flatMap((group) => {
    const [program, us] = [group[0].name, totalUs(group)];
    if (us < NOTABLE_US && !/^(node|MainThread)/.test(program)) return [];
    return [
      `No samples from ${describe(program)}, which took ${Math.round(us / 1000)} ms of CPU: it is ` +
        'not Node, or its NODE_OPTIONS was replaced. Add to it, as in NODE_OPTIONS="$NODE_OPTIONS …".',
    ];
  });
  return [...lost, ...partial, ...foreign];
}

/** Sorts out all that ran beside the sampled threads. `reapedUs` is the whole command's CPU time. */
function accountFor(sightings: Sightings, reports: readonly ThreadReport[], reapedUs: number) {
  for (const { end } of reports) sightings.add(end.others);
  const start = reports.find((report) => report.start)?.start;
  const seen = sightings.since(start?.atUs, start?.others);
  const sampled = new Set(reports.map(({ pid }) => pid));
  // A process counts either by its threads or as a whole.
  const threads = seen.filter(
    (each) => each.kind !== 'process' && (sampled.has(each.pid) || each.pid !== each.ownerPid),
  );
  const processes = seen.filter(({ kind, pid }) => kind === 'process' && !sampled.has(pid));
  const unsampled = groupBy(processes, ({ name }) => name)
    .filter((group) => totalUs(group) >= NOISE_US)
    .flat();
  const clones = threads.filter(({ pid }) => !sampled.has(pid));
  const mains = reports.filter(({ threadId }) => threadId === 0);
  const knownUs = sum(mains.map(({ end }) => end.processUs)) + totalUs([...clones, ...processes]);
  // Saving the samples and exiting are in `reapedUs` too, so only a large rest means anything.
  const cpuUs = reapedUs - knownUs;
  const isLarge = start === undefined && cpuUs > Math.max(2 * NOTABLE_US, knownUs / 2);
  const brief = { kind: 'process', name: 'brief processes', cpuUs, atUs: 0 } as const;
  const rest = isLarge ? [{ ...brief, ownerPid: 0, pid: 0, tid: 0 }] : [];
  return { unsampled, others: [...threads, ...unsampled, ...rest] };
}

/** Runs a command to its end, and profiles every Node thread that it starts. */
export async function recordCpuProfile(
  { command, title }: Subject,
  options: Partial<SamplingSettings> & { stdio?: StdioOptions; maps?: SourceMaps },
) {
  const {
    method = hasSignalMethod() ? 'signal' : 'poll',
    intervalUs = 1000,
    idle = false,
  } = options;
  if (method === 'signal' && !hasSignalMethod()) {
    throw new UnsupportedError(
      "The signal method needs Linux's count of each thread's context switches. Use --method poll.",
    );
  }
  const settings = { method, intervalUs, idle };
  const [sightings, before] = [new Sightings(), processCpu(process.pid)];
  const run = await launch<Report>(command, {
    preload: require.resolve('./preload.js'),
    settings,
    stdio: options.stdio,
    onStart: (pid) => sightings.watch(pid),
  }).finally(() => sightings.stop());

  const reports = run.reports.filter((report) => 'stacks' in report);
  const reapedUs = processCpu(process.pid).reapedUs - before.reapedUs;
  const { others, unsampled } = accountFor(sightings, reports, reapedUs);
  const profile = buildProfile({ title, settings }, reports, others, options.maps);
  return { ...run, profile, isEmpty: reports.length === 0, warnings: warningsOf(run, unsampled) };
}
