// Runs the program as often as the profile needs, and gathers what the runs report. Only the first
// has the user's input and output; a later one shows its errors if it fails.
import type { StdioOptions } from 'node:child_process';
import { closeSync, createReadStream } from 'node:fs';
import { text } from 'node:stream/consumers';
import { launch, type Run } from '../../process/launch.js';
import type { Ending } from '../../process/program.js';
import { openScratchFile } from '../../process/scratch.js';
import type { Subject } from '../workload.js';
import type { Findings, RunSettings, Schedule, ThreadSummary } from './protocol.js';

export class RunSeries {
  readonly reports: Partial<Findings>[] = [];
  /** Those of each run that was kept. */
  readonly threads: ThreadSummary[][] = [];
  runs = 0;
  /** After a failure or an interruption, the program is not run again. */
  stoppedBy: Ending | null = null;
  /** For all later runs. */
  wrapping: RunSettings['wrapping'];

  constructor(
    readonly subject: Subject,
    readonly schedule: Schedule,
  ) {}

  /** Each finding of a kind, once. */
  all<Kind extends keyof Findings>(kind: Kind): Findings[Kind][] {
    return [...new Set(this.reports.flatMap((report) => report[kind] ?? []))] as Findings[Kind][];
  }

  warn(warning: string): void {
    this.reports.push({ warning });
  }

  /** With `fixed`, the whole run is one experiment. A run that is not `kept` adds no findings. */
  async run(fixed?: RunSettings['fixed'], kept = true): Promise<ThreadSummary[]> {
    const { schedule, wrapping, subject } = this;
    const seed = schedule.seed + this.runs;
    const settings: RunSettings = {
      ...schedule,
      seed,
      fixed,
      wrapping,
      hasSetUp: subject.isWorkload,
      listsCode: this.runs === 0,
    };
    const preload = require.resolve('./inside/preload.js');
    const { reports } = await this.track((stdio) =>
      launch<Partial<Findings>>(subject.command, { preload, settings, stdio }),
    );
    const threads = reports.flatMap(({ thread }) => thread ?? []);
    if (!kept) return threads;
    for (const report of reports) this.reports.push(report);
    this.threads.push(threads);
    return threads;
  }

  async track<Outcome extends Run<unknown>>(start: (stdio: StdioOptions) => Promise<Outcome>) {
    const fd = openScratchFile();
    const run = await start(this.runs++ === 0 ? 'inherit' : ['ignore', 'ignore', fd]);
    if (run.status !== 0 || run.interrupted) this.stoppedBy = run;
    if (this.stoppedBy) process.stderr.write(await text(createReadStream('', { fd, start: 0 })));
    else closeSync(fd);
    return run;
  }
}
