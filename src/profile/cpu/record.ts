import type { StdioOptions } from 'node:child_process';
import { describe } from '../../base/describe.js';
import { UnsupportedError } from '../../base/errors.js';
import { groupBy } from '../../base/group-by.js';
import { sum } from '../../bench/statistics/statistics.js';
import type { ThreadId } from '../../process/folder.js';
import { launch, type Run } from '../../process/launch.js';
import { processUsage } from '../../process/proc.js';
import type { Subject } from '../workload.js';
import type { Report, ThreadReport } from './preload.js';
import { buildProfile, type Relocate, threadName, type Unsampled } from './profile.js';
import { hasSignalMethod, type SamplingSettings } from './sampler.js';
import { type Sighting, Sightings } from './sightings.js';

/** Less CPU time than this, where there are no stacks, is within the error of the accounts. */
const NOISE_US = 20_000;
/** A program other than Node that takes less than this is shown, but not warned of. */
const NOTABLE_US = 200_000;

const totalUs = (sightings: readonly Sighting[]) => sum(sightings.map(({ cpuUs }) => cpuUs));

function warningsOf({ reports, unfinished }: Run<Report>, programs: Sighting[][]): string[] {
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
  const foreign = programs.flatMap((group) => {
    const [program, us] = [group[0].name, totalUs(group.filter(({ pid }) => !explained.has(pid)))];
    if (us === 0 || (us < NOTABLE_US && !/^(node|MainThread)/.test(program))) return [];
    return [
      `No samples from ${describe(program)}, which took ${Math.round(us / 1000)} ms of CPU: it is ` +
        'not Node, or its NODE_OPTIONS was replaced. Add to it, as in NODE_OPTIONS="$NODE_OPTIONS …".',
    ];
  });
  return [...lost, ...partial, ...foreign];
}

/** Sorts out all that ran beside the sampled threads. `reapedUs` is the whole command's CPU time. */
function accountFor(sightings: Sightings, reports: readonly ThreadReport[], reapedUs: number) {
  for (const { end } of reports) sightings.add(end);
  const { start = [], log } = reports.find((report) => report.start) ?? {};
  const [setUp, startUs] = [new Sightings().add(start), log?.timesUs[0] ?? 0];
  const seen = [...sightings.values()]
    .map((each) => ({ ...each, cpuUs: each.cpuUs - setUp.cpuUsOf(each) }))
    .filter(({ atUs, cpuUs }) => atUs >= startUs && cpuUs > 0)
    .sort((a, b) => a.name.localeCompare(b.name));
  const all = (...kinds: Sighting['kind'][]) => seen.filter(({ kind }) => kinds.includes(kind));
  // A process counts either by its threads or as a whole.
  const sampled = new Set(reports.map(({ pid }) => pid));
  const processes = all('process').filter(({ pid }) => !sampled.has(pid));
  const collectors = all('collector').filter(
    ({ pid, ownerPid }) => sampled.has(pid) || pid !== ownerPid,
  );
  const threads = all('sampled', 'collector', 'profiler');
  const pools = all('node').map((whole) => {
    const cpuUs = whole.cpuUs - totalUs(threads.filter(({ pid }) => pid === whole.pid));
    return { ...whole, name: "thread pool and V8's threads", cpuUs };
  });
  const programs = groupBy(processes, ({ name }) => name).filter((own) => totalUs(own) >= NOISE_US);
  const others: Unsampled[] = [
    ...pools.filter(({ cpuUs }) => cpuUs >= NOISE_US),
    ...collectors,
    ...programs.flat().map((each) => ({ ...each, name: `not sampled: ${each.name}` })),
  ];
  // Saving the samples and exiting are in `reapedUs` too, so only a large rest means anything.
  const clones = collectors.filter(({ pid }) => !sampled.has(pid));
  const knownUs = totalUs([...all('node'), ...clones, ...processes]);
  const cpuUs = reapedUs - knownUs;
  if (setUp.size === 0 && cpuUs > Math.max(2 * NOTABLE_US, knownUs / 2)) {
    others.push({ name: 'not sampled: brief processes', cpuUs, ownerPid: 0, pid: 0, tid: 0 });
  }
  return { programs, others };
}

/** Runs a command to its end, and profiles every Node thread that it starts. */
export async function recordCpuProfile(
  { command, title }: Subject,
  stdio: StdioOptions,
  { method, intervalUs = 1000, idle }: Partial<SamplingSettings> = {},
  relocate?: Relocate,
) {
  if (method === 'signal' && !hasSignalMethod()) {
    throw new UnsupportedError(
      "The signal method needs Linux's count of each thread's context switches. Use --method poll.",
    );
  }
  const settings = { method: method ?? (hasSignalMethod() ? 'signal' : 'poll'), intervalUs, idle };
  const [sightings, before] = [new Sightings(), processUsage()];
  const preload = require.resolve('./preload.js');
  const onStart = sightings.watch.bind(sightings);
  const run = await launch<Report>(command, { preload, settings, stdio, onStart });
  const reports = run.reports.filter((report) => 'stacks' in report);
  const reapedUs = 1000 * (processUsage().reapedCpuMs - before.reapedCpuMs);
  const { others, programs } = accountFor(sightings, reports, reapedUs);
  const profile = buildProfile({ title, settings }, reports, others, relocate);
  return { ...run, profile, isEmpty: reports.length === 0, warnings: warningsOf(run, programs) };
}
