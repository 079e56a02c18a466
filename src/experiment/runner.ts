import { MiB } from '../base/sizes.js';
import { describeTrial } from './cell.js';
import type { GridPoint } from './grid.js';
import { type JobOptions, runJob } from './job.js';
import { usableMemoryBytes } from './machine.js';
import type { BenchOptions, Settings } from './options.js';
import type { Plan } from './plan.js';
import type { Jobs, Outcome, TrialRequest } from './protocol.js';
import type { ContestantName, Trial, TrialFailure, TrialIdentity } from './result.js';
import type { Entry } from './schedule.js';

/** Each heartbeat wakes the runner, which may take a core from the trial for a moment. */
const HEARTBEAT_MS = 1000;

function nodeFlagsFor(collector: ContestantName): string[] {
  // V8 collects when it chooses, not when a default limit forces it to.
  if (collector === 'v8') return [`--max-old-space-size=${Math.floor(usableMemoryBytes() / MiB)}`];
  // Room for what the harness allocates before V8 has optimised it.
  return ['--expose-gc', '--min-semi-space-size=16'];
}

/** Works through a schedule, one fresh process at a time. */
export class Runner {
  readonly failures: TrialFailure[] = [];
  private readonly finished = new Map<Entry, Trial>();
  private readonly plans = new Map<GridPoint, Plan>();
  private readonly waiting: Entry[];

  constructor(
    private readonly entries: readonly Entry[],
    private readonly settings: Settings,
    private readonly options: Pick<BenchOptions, 'signal' | 'onProgress' | 'trace'>,
  ) {
    this.waiting = [...entries];
  }

  get trials(): Trial[] {
    return [...this.finished.values()];
  }

  get done(): boolean {
    return this.waiting.length === 0;
  }

  async runNext(): Promise<void> {
    const entry = this.waiting[0];
    const outcome = await this.attempt(entry);
    this.waiting.shift();
    this.finished.delete(entry);
    if ('failure' in outcome) {
      this.failures.push({ ...this.identify(entry), ...outcome.failure });
      return;
    }
    this.adopt(entry.point, outcome.answer.plan);
    this.finished.set(entry, { ...this.identify(entry), ...outcome.answer.measurement });
  }

  private async attempt(entry: Entry): Promise<Outcome<Jobs['trial']['answer']>> {
    const { point, collector } = entry;
    this.report(entry, 0);
    if (collector === 'v8' && !this.plans.has(point)) {
      const planned = await runJob('plan', this.request(entry, 'stw'), this.job(entry, 'stw'));
      if ('failure' in planned) return planned;
      this.plans.set(point, planned.answer);
    }
    return runJob('trial', this.request(entry, collector), this.job(entry, collector));
  }

  /** If a trial had to overrun the plan to complete its cycles, those before it must run again. */
  private adopt(point: GridPoint, plan: Plan): void {
    if (plan.operations === this.plans.get(point)?.operations) return;
    this.plans.set(point, plan);
    const outdated = [...this.finished.keys()].filter(
      (entry) => entry.point === point && !this.waiting.includes(entry),
    );
    this.waiting.unshift(...outdated);
  }

  private identify({ point, collector, label, round }: Entry): TrialIdentity {
    return { ...point.cell, collector, label, round, seed: this.settings.seed };
  }

  private request(entry: Entry, collector: ContestantName): TrialRequest {
    const { source, cell, limitBytes, fewestOperations, timeoutMs } = entry.point;
    const { seed, cycles, operations } = this.settings;
    const { trace } = this.options;
    const processName = describeTrial(this.identify(entry));
    return {
      source,
      cell,
      collector,
      limitBytes,
      seed,
      cycles,
      fewestOperations,
      operations,
      plan: this.plans.get(entry.point) ?? null,
      heartbeatMs: Math.min(HEARTBEAT_MS, timeoutMs / 4),
      trace: trace === undefined || entry.collector === 'v8' ? null : { path: trace, processName },
    };
  }

  private job(entry: Entry, collector: ContestantName): JobOptions {
    return {
      nodeFlags: nodeFlagsFor(collector),
      timeoutMs: entry.point.timeoutMs,
      signal: this.options.signal,
      onHeartbeat: ({ fraction }) => this.report(entry, fraction),
    };
  }

  private report(entry: Entry, fraction: number): void {
    const trialsInAll = this.entries.length;
    const trialsDone = trialsInAll - this.waiting.length;
    this.options.onProgress?.({ trial: this.identify(entry), trialsDone, trialsInAll, fraction });
  }
}
