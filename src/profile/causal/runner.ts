// Runs the program as often as the profile needs, and gathers what the runs report. Only the first
// has the user's input and output.
import type { StdioOptions } from 'node:child_process';
import { closeSync, createReadStream } from 'node:fs';
import { text } from 'node:stream/consumers';
import { openScratchFile } from '../../base/scratch.js';
import { largest, sum } from '../../measure/statistics.js';
import { recordCpuProfile } from '../cpu/record.js';
import { type Ending, launch, type Run, type Subject } from '../launch/launch.js';
import type {
  CandidateKey,
  Experiment,
  Report,
  RunSettings,
  Selection,
  ThreadSummary,
  Wrapping,
} from './protocol.js';

/** The most threads that wanted a core at once, each counted by the share of its life it was busy. */
export function busyThreads(threads: readonly ThreadSummary[]): number {
  const shareOf = ({ busyNs, startNs, endNs }: ThreadSummary) => busyNs / (endNs - startNs);
  const stepNs = largest(threads.map(({ startNs, endNs }) => endNs - startNs)) / 100;
  const firstNs = threads.reduce((least, { startNs }) => Math.min(least, startNs), Infinity);
  const loads = Array.from({ length: 100 }, (_, step) => {
    const atNs = firstNs + (step + 0.5) * stepNs;
    return sum(threads.filter((each) => each.startNs < atNs && atNs < each.endNs).map(shareOf));
  });
  // A short-lived crowd, such as a pool that starts up, does not decide a run.
  return loads.sort((a, b) => a - b)[80];
}

export class Runner {
  readonly experiments: Experiment[] = [];
  /** Every one that ran, even if `only` left it out. */
  readonly candidates = new Set<CandidateKey>();
  readonly points = new Set<string>();
  readonly warnings = new Set<string>();
  busyThreads = 0;
  sawNode = false;
  runs = 0;
  /** After a failure or an interruption, the program is not run again. */
  stoppedBy: Ending | null = null;
  /** What a later run that failed wrote to standard error. */
  hiddenErrors = '';
  /** For all later runs. */
  wrapping: Wrapping | undefined;

  constructor(
    private readonly subject: Subject,
    readonly options: Pick<RunSettings, 'schedule' | 'only'>,
  ) {}

  /** With `fixed`, the whole run is one experiment. A run that is not `kept` adds no findings. */
  async run(fixed?: Selection, kept = true): Promise<ThreadSummary[]> {
    const { schedule, only } = this.options;
    const settings: RunSettings = {
      schedule: { ...schedule, seed: schedule.seed + this.runs },
      ...{ only, fixed, wrapping: this.wrapping, hasSetUp: this.subject.isWorkload },
    };
    const preload = require.resolve('./inside/preload.js');
    const { reports } = await this.track((stdio) =>
      launch<Report>(this.subject.command, { preload, settings, stdio }),
    );
    const threads = reports.flatMap((report) => ('thread' in report ? [report.thread] : []));
    if (!kept) return threads;
    for (const report of reports) {
      if ('experiment' in report) this.experiments.push(report.experiment);
      if ('candidate' in report) this.candidates.add(report.candidate);
      if ('point' in report) this.points.add(report.point);
      if ('warning' in report) this.warnings.add(report.warning);
    }
    this.busyThreads = Math.max(this.busyThreads, busyThreads(threads));
    this.sawNode ||= reports.length > 0;
    return threads;
  }

  sample() {
    return this.track((stdio) => recordCpuProfile(this.subject, { stdio }));
  }

  private async track<Outcome extends Run<unknown>>(
    start: (stdio: StdioOptions) => Promise<Outcome>,
  ) {
    const fd = openScratchFile();
    const run = await start(this.runs++ === 0 ? 'inherit' : ['ignore', 'ignore', fd]);
    if (run.status === 0 && !run.interrupted) closeSync(fd);
    else
      [this.stoppedBy, this.hiddenErrors] = [
        run,
        await text(createReadStream('', { fd, start: 0 })),
      ];
    return run;
  }
}
