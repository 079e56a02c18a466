// Runs the program as often as the profile needs. Only the first run has the user's input and output.
import type { StdioOptions } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { CpuProfile } from '../cpu/profile.js';
import { recordCpuProfile } from '../cpu/record.js';
import { type Ending, launch, type Run } from '../launch/launch.js';
import type { Report, RunSettings, Selection, Wrapping } from './protocol.js';

type Common = Pick<RunSettings, 'schedule' | 'only'>;

export class Runner {
  runs = 0;
  /** The first run's, unless a later one failed or was interrupted. */
  ending: Ending = { status: 0, signal: null };
  /** After a failure or an interruption, the program is not run again. */
  stopped = false;
  /** What a later run that failed wrote to standard error. */
  hiddenErrors = '';
  private readonly folder = mkdtempSync(join(tmpdir(), 'forkmark-causal-'));
  private wrappingPath: string | undefined;

  constructor(
    private readonly command: readonly string[],
    private readonly common: Common,
  ) {}

  /** For all later runs. */
  wrap(wrapping: Wrapping): void {
    this.wrappingPath = join(this.folder, 'wrapping.json');
    writeFileSync(this.wrappingPath, JSON.stringify(wrapping));
  }

  async run(fixed?: Selection): Promise<Report[]> {
    const { schedule, only } = this.common;
    const settings: RunSettings = {
      schedule: { ...schedule, seed: schedule.seed + this.runs },
      only,
      fixed,
      wrappingPath: this.wrappingPath,
    };
    const preload = require.resolve('./inside/preload.js');
    const { run } = await this.track(async (stdio) => ({
      run: await launch<Report, RunSettings>(this.command, { preload, settings, stdio }),
    }));
    return run.reports;
  }

  async sample(): Promise<CpuProfile> {
    return (await this.track((stdio) => recordCpuProfile(this.command, { stdio }))).profile;
  }

  close(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async track<Outcome extends { run: Run<unknown> }>(
    start: (stdio: StdioOptions) => Promise<Outcome>,
  ): Promise<Outcome> {
    const errorsPath = join(this.folder, 'stderr');
    const errors = openSync(errorsPath, 'w');
    const stdio: StdioOptions = this.runs++ === 0 ? 'inherit' : ['ignore', 'ignore', errors];
    const outcome = await start(stdio).finally(() => closeSync(errors));
    const { status, signal, interrupted } = outcome.run;
    if (status !== 0 || interrupted) {
      this.stopped = true;
      this.ending = { status, signal };
      this.hiddenErrors = readFileSync(errorsPath, 'utf8');
    }
    return outcome;
  }
}
