import type { StdioOptions } from 'node:child_process';
import { UnsupportedError } from '../../base/errors.js';
import { launch, type Run } from '../launch/launch.js';
import { Sightings } from './collector-threads.js';
import type { FailureReport, ThreadReport } from './preload.js';
import { buildProfile, type CpuProfile, threadName } from './profile.js';
import { hasSignalMethod, type Method, type SamplingSettings } from './sampler.js';

export interface RecordOptions extends Partial<SamplingSettings> {
  readonly stdio?: StdioOptions;
}

export interface Recording {
  /** It has no tracks if no thread could be sampled. */
  readonly profile: CpuProfile;
  readonly run: Run<unknown>;
  /** What the profile lacks, and why. */
  readonly warnings: string[];
}

type Report = ThreadReport | FailureReport;

function chooseMethod(wanted: Method | undefined): Method {
  if (hasSignalMethod()) return wanted ?? 'signal';
  if (wanted !== 'signal') return 'poll';
  throw new UnsupportedError(
    "The signal method needs Linux's count of each thread's context switches. Use --method poll.",
  );
}

function warningsOf({ reports, unfinished }: Run<Report>): string[] {
  const name = (thread: { pid: number; threadId: number }) =>
    `${threadName(thread.threadId)} of process ${thread.pid}`;
  const lost = unfinished.map(
    (thread) =>
      `No samples from ${name(thread)}: it crashed, was killed outright, was blocked in native ` +
      'code at the end, could not write to the temporary folder, or is still running.',
  );
  const partial = reports.flatMap((report) => {
    if ('failure' in report) return [`No samples from ${name(report)}: ${report.failure}`];
    if (!report.log.full) return [];
    const minutes = ((report.log.timesUs.at(-1) ?? 0) - report.log.timesUs[0]) / 60e6;
    return [
      `CPU time for ${name(report)} stops after ${minutes.toFixed(0)} minutes. Raise --interval.`,
    ];
  });
  return [...lost, ...partial];
}

/** Runs `command` to its end, and profiles every Node thread that it starts. */
export async function recordCpuProfile(
  command: readonly string[],
  { method, intervalUs = 1000, idle = false, stdio }: RecordOptions = {},
): Promise<Recording> {
  const settings = { method: chooseMethod(method), intervalUs, idle };
  const sightings = new Sightings();
  const run = await launch<Report>(command, {
    preload: require.resolve('./preload.js'),
    settings,
    stdio,
    onStart: (pid) => sightings.watch(pid),
  }).finally(() => sightings.stop());

  const reports = run.reports.filter((report) => 'stacks' in report);
  for (const report of reports) sightings.add(report.collectorThreads);
  const profile = buildProfile(command, settings, reports, sightings.threads);
  return { profile, run, warnings: warningsOf(run) };
}
