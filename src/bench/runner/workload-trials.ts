import { formatSize, MiB } from '../../base/sizes.js';
import { BASELINE } from '../../collect/collectors.js';
import { cellKey, describeCell, describeTrial, identityOf } from '../results/cell.js';
import { usableMemoryBytes } from '../results/machine.js';
import type { Trial, TrialFailure, TrialIdentity } from '../results/result.js';
import { isFull, isV8, neverCollects } from '../results/roles.js';
import { largest, median } from '../statistics/statistics.js';
import {
  type Contestant,
  IN_SETUP,
  type Jobs,
  type Outcome,
  type Plan,
  type TrialRequest,
} from '../trial/protocol.js';
import { LOAD_SHARE, shareOf } from '../trial/under-load.js';
import { loaderFlagsFor } from '../trial/user-module.js';
import { baselinesFor } from './contestants.js';
import type { GridPoint } from './grid.js';
import { type JobOptions, runJob } from './job.js';
import { equaliseMemory, findMinHeap } from './limit-search.js';
import type { BenchOptions, Settings } from './options.js';
import { Runner, type TrialKind } from './runner.js';
import type { Entry } from './schedule.js';

/** Each heartbeat wakes the runner, which may take a core from the trial for a moment. */
const HEARTBEAT_MS = 1000;

export function nodeFlagsFor(contestant: Contestant, source: string): string[] {
  const loaders = loaderFlagsFor([source, contestant.module ?? '']);
  // A large young space holds what the harness allocates before V8 has optimised it.
  if (!isV8(contestant)) return ['--expose-gc', '--min-semi-space-size=16', ...loaders];
  // V8 collects when it chooses, not when a default limit forces it to.
  return [`--max-old-space-size=${Math.floor(usableMemoryBytes() / MiB)}`, ...loaders];
}

/** The rates of the timed run and of the run under load, in operations per second. */
interface Rates {
  readonly rate: number | null;
  readonly loadRate: number | null;
}

type TrialOutcome = Outcome<Jobs['trial']['answer']>;

/** One pilot alone can be a third off on a shared machine. */
const MOST_PILOTS = 3;

const FLAT_OUT: Rates = { rate: null, loadRate: null };

/** Runs each trial of a workload in a fresh process, after any pilots that it needs. */
class WorkloadTrials implements TrialKind<Entry> {
  private readonly plans = new Map<GridPoint, Plan>();
  /** Maps a cell's key to the baseline's throughput there. */
  private readonly throughputs = new Map<string, Outcome<number>>();
  /** Holds each contestant's own limit, under `--equal-memory`. */
  private readonly limits = new Map<GridPoint, Map<Contestant, number>>();

  constructor(
    private readonly runner: Runner<Entry>,
    private readonly settings: Settings,
  ) {}

  async perform(entry: Entry): Promise<Trial | TrialFailure> {
    const rates = await this.ratesFor(entry);
    if ('answer' in rates) await this.equalise(entry, rates.answer);
    this.runner.reportProgress(entry, 0);
    const outcome = 'failure' in rates ? rates : await this.attempt(entry, rates.answer);
    const identity = {
      ...this.identify(entry),
      ...('answer' in rates && { rate: rates.answer.rate }),
    };
    if ('failure' in outcome) return { ...identity, ...outcome.failure };
    this.adoptPlan(entry.point, outcome.answer.plan);
    return { ...identity, ...outcome.answer.measurement };
  }

  private async ratesFor(entry: Entry): Promise<Outcome<Rates>> {
    const { rate, rateShare } = entry.point.cell;
    const loaded = this.settings.underLoad && !neverCollects(entry.contestant);
    if (rateShare === null && !loaded) return { answer: { rate, loadRate: null } };
    const key = cellKey({ ...entry.point.cell, rateShare: null });
    const throughput = this.throughputs.get(key) ?? (await this.runPilots(entry));
    this.throughputs.set(key, throughput);
    if ('answer' in throughput) {
      const paced = shareOf(throughput.answer, rateShare ?? LOAD_SHARE);
      return { answer: { ...FLAT_OUT, [rateShare === null ? 'loadRate' : 'rate']: paced } };
    }
    const { code, message: cause } = throughput.failure;
    const message = `${BASELINE}, whose throughput sets the rate, failed. ${cause}`;
    if (rateShare !== null) return { failure: { code, message } };
    this.runner.warnings.add(
      `Nothing ran under load on ${describeCell(entry.point.cell)}: ${message}`,
    );
    return { answer: FLAT_OUT };
  }

  /** Runs each baseline flat out, and gives the median throughput of the fastest. */
  private async runPilots(entry: Entry): Promise<Outcome<number>> {
    const baselines = baselinesFor(entry.point.contestants);
    const samples = baselines.map((): number[] => []);
    for (let round = 0; round < Math.min(MOST_PILOTS, this.settings.trials); round++) {
      for (const [index, baseline] of baselines.entries()) {
        const outcome = await this.pilot(entry, this.request(entry, baseline, FLAT_OUT));
        if ('failure' in outcome) return outcome;
        samples[index].push(outcome.answer.opsPerSecond);
      }
    }
    return { answer: largest(samples.map(median)) };
  }

  private async pilot(entry: Entry, request: TrialRequest) {
    const job = { ...this.job(entry, request.contestant), onHeartbeat: undefined };
    this.runner.reportProgress(entry, 0, true);
    const outcome = await runJob('pilot', { ...request, trace: null }, job);
    if ('answer' in outcome) this.adoptPlan(entry.point, outcome.answer.plan);
    return outcome;
  }

  /** A contestant whose pilot fails keeps the cell's limit, and its trials say why. */
  private async equalise(entry: Entry, rates: Rates): Promise<void> {
    const { point } = entry;
    if (point.cell.search !== 'equal-memory' || this.limits.has(point)) return;
    const measurePeak = async (rival: Contestant, limitBytes: number) => {
      const outcome = await this.pilot(entry, { ...this.request(entry, rival, rates), limitBytes });
      return 'answer' in outcome ? outcome.answer.peakMemoryBytes : null;
    };
    this.limits.set(point, await equaliseMemory(point.contestants, point.limitBytes, measurePeak));
  }

  /** Every try does the work of the first one that finished. */
  private async searchMinHeap(entry: Entry, request: TrialRequest): Promise<TrialOutcome> {
    let { plan } = request;
    let boundBySetup = false;
    const tryAt = async (limitBytes: number) => {
      const trace = request.trace && {
        ...request.trace,
        processName: `${request.trace.processName}, in ${formatSize(limitBytes)}`,
      };
      const job = this.job(entry, entry.contestant);
      const outcome = await runJob('trial', { ...request, limitBytes, plan, trace }, job);
      if ('answer' in outcome) plan = { ...outcome.answer.plan, mayOverrun: false };
      else boundBySetup = outcome.failure.message.startsWith(IN_SETUP);
      return outcome;
    };
    // The search stops at half of memory, since a collector may copy the whole heap.
    const bounds = { startBytes: request.limitBytes, mostBytes: usableMemoryBytes() / 2 };
    const found = await findMinHeap(bounds, tryAt, ({ measurement }) =>
      largest(measurement.cycles.filter(isFull).map(({ liveBytes }) => liveBytes)),
    );
    if ('answer' in found && boundBySetup) {
      this.runner.warnings.add(
        `The setup of ${request.cell.workload} fits in no smaller heap. Its operations may need less.`,
      );
    }
    return found;
  }

  private async attempt(entry: Entry, rates: Rates): Promise<TrialOutcome> {
    const { point, contestant } = entry;
    if (isV8(contestant) && !this.plans.has(point)) {
      const [planner] = baselinesFor(point.contestants);
      const request = this.request(entry, planner, rates);
      const planned = await runJob('plan', request, this.job(entry, planner));
      if ('failure' in planned) return planned;
      this.plans.set(point, planned.answer);
    }
    const request = this.request(entry, contestant, rates);
    return point.cell.search === 'min-heap'
      ? this.searchMinHeap(entry, request)
      : runJob('trial', request, this.job(entry, contestant));
  }

  /** If a trial had to overrun the plan to complete its cycles, those before it must run again. */
  private adoptPlan(point: GridPoint, plan: Plan): void {
    if (plan.operations === this.plans.get(point)?.operations) return;
    this.plans.set(point, plan);
    this.runner.repeat((entry) => entry.point === point);
  }

  identify({ point, contestant, round, seed }: Entry): TrialIdentity {
    return identityOf({ ...point.cell, ...contestant, round, seed });
  }

  private request(entry: Entry, contestant: Contestant, { rate, loadRate }: Rates): TrialRequest {
    const { source, cell, limitBytes, fewestOperations, timeoutMs } = entry.point;
    const { cycles, operations } = this.settings;
    const { trace } = this.runner.options;
    const processName = describeTrial(this.identify(entry));
    return {
      source,
      cell: { ...cell, rate },
      contestant,
      limitBytes: this.limits.get(entry.point)?.get(contestant) ?? limitBytes,
      seed: entry.seed,
      cycles,
      fewestOperations,
      operations,
      plan: this.plans.get(entry.point) ?? null,
      loadRate,
      heartbeatMs: Math.min(HEARTBEAT_MS, timeoutMs / 4),
      trace: trace === undefined || isV8(entry.contestant) ? null : { path: trace, processName },
    };
  }

  private job(entry: Entry, contestant: Contestant): JobOptions {
    return {
      nodeFlags: nodeFlagsFor(contestant, entry.point.source),
      timeoutMs: entry.point.timeoutMs,
      signal: this.runner.options.signal,
      onHeartbeat: ({ fraction }) => this.runner.reportProgress(entry, fraction),
    };
  }
}

export const workloadRunner = (entries: Entry[], settings: Settings, options?: BenchOptions) =>
  new Runner(entries, (runner) => new WorkloadTrials(runner, settings), options);
