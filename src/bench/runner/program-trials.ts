// `forkmark bench -- PROGRAM`: the same program on each collector, in turns.
import { formatRate } from '../../formats/numbers.js';
import { type Attempt, attemptProgram, inputWarnings } from '../programs/attempt.js';
import { checkSupport } from '../programs/environment.js';
import { checkCommand, type Execution } from '../programs/execute.js';
import { attemptServer, trialOfServer } from '../programs/server/attempt-server.js';
import { commandLoad } from '../programs/server/command-load.js';
import { httpLoad } from '../programs/server/http-load.js';
import type { Load } from '../programs/server/load.js';
import { ProgramTrace } from '../programs/trace.js';
import { identify, trialOf, warningsAbout } from '../programs/trial.js';
import { describeTrial } from '../results/cell.js';
import { headingFor } from '../results/heading.js';
import type { Results, Trial, TrialFailure, TrialIdentity } from '../results/result.js';
import { BOEHM } from '../results/roles.js';
import { watchOtherLoad } from '../trial/other-load.js';
import type { Cause, Outcome } from '../trial/protocol.js';
import { LOAD_SHARE, shareOf } from '../trial/under-load.js';
import type { BenchOptions } from './options.js';
import {
  INCREMENTAL,
  layOutProgramGrid,
  type ProgramContestant,
  type ProgramGrid,
  type ProgramOptions,
  type ProgramPoint,
  readContestant,
} from './program-grid.js';
import { Runner, type TrialKind } from './runner.js';
import { takeTurns } from './schedule.js';

interface Entry {
  readonly point: ProgramPoint;
  readonly contestant: ProgramContestant;
  readonly round: number;
}

type Performed = Outcome<{ trial: Trial; execution: Execution }>;

const LONGEST_PILOT_MS = 5000;

class ProgramTrials implements TrialKind<Entry> {
  /** What `boehm` sustains. One pilot serves all cells, so that a sweep does not vary the load. */
  private capacity: Outcome<number> | undefined;
  /** A server that did not start is not waited for again in later rounds. */
  private readonly failedStarts: (Entry & { failure: Cause })[] = [];

  constructor(
    private readonly runner: Runner<Entry>,
    private readonly grid: ProgramGrid,
    private readonly tracing: ProgramTrace | null,
  ) {}

  identify({ point, contestant, round }: Entry): TrialIdentity {
    const { collector, label, spelling } = contestant;
    const policy = spelling === INCREMENTAL ? 'incremental' : null;
    return { ...identify(point.cell, collector, round), label, policy };
  }

  async perform(entry: Entry): Promise<Trial | TrialFailure> {
    const identity = this.identify(entry);
    const outcome = await (identity.load ? this.serve(entry) : this.runToEnd(entry));
    if ('failure' in outcome) return { ...identity, ...outcome.failure };
    const { trial, execution } = outcome.answer;
    const { cycles } = execution.log;
    for (const warning of warningsAbout(execution)) this.runner.warnings.add(warning);
    if (identity.policy && !cycles.some(({ incremental }) => incremental)) {
      this.runner.warnings.add(
        `${INCREMENTAL} made no partial collection, so it ran as ${BOEHM} does.`,
      );
    }
    this.tracing?.addTrial(describeTrial(identity), cycles);
    return { ...trial, ...identity };
  }

  private attemptFor({ point, contestant }: Omit<Entry, 'round'>): Attempt {
    const { command, settings } = this.grid;
    const variables = { ...point.variables, ...contestant.variables };
    const limits = { timeoutMs: settings.timeoutMs, signal: this.runner.options.signal };
    return { command, collector: contestant.collector, variables, ...limits };
  }

  private async runToEnd(entry: Entry): Promise<Performed> {
    this.runner.reportProgress(entry, 0);
    const otherLoad = watchOtherLoad();
    const outcome = await attemptProgram(this.attemptFor(entry));
    if ('failure' in outcome) return outcome;
    const { execution, checksum } = outcome.answer;
    const busyShare = otherLoad(execution.cpuMs);
    return {
      answer: { execution, trial: { ...trialOf(execution, entry.round, checksum), busyShare } },
    };
  }

  private async serve(entry: Entry): Promise<Performed> {
    const { point, contestant, round } = entry;
    const earlier = this.failedStarts.find((e) => e.point === point && e.contestant === contestant);
    if (earlier) return { failure: earlier.failure };
    const { url, script } = this.grid;
    const load =
      url && script === undefined
        ? await this.httpLoadFor(entry, url)
        : { answer: commandLoad(script ?? '') };
    if ('failure' in load) return load;
    this.runner.reportProgress(entry, 0);
    const outcome = await attemptServer({ ...this.attemptFor(entry), url, load: load.answer });
    if ('answer' in outcome) {
      const { execution } = outcome.answer;
      return { answer: { execution, trial: trialOfServer(outcome.answer, round) } };
    }
    if (outcome.failure.code === 'ERR_SERVER_START')
      this.failedStarts.push({ ...entry, ...outcome });
    return outcome;
  }

  private async httpLoadFor(entry: Entry, url: URL): Promise<Outcome<Load>> {
    const { rateShare, parameters } = entry.point.cell;
    let { rate } = entry.point.cell;
    if (rate === null) {
      this.capacity ??= await this.runPilot(entry, url);
      if ('failure' in this.capacity) return this.capacity;
      rate = shareOf(this.capacity.answer, rateShare ?? LOAD_SHARE);
    }
    const { connections, seconds, requests = Math.ceil(rate * seconds) } = parameters;
    return {
      answer: httpLoad({ url, connections, rate, requests, durationMs: (1000 * requests) / rate }),
    };
  }

  private async runPilot(entry: Entry, url: URL): Promise<Outcome<number>> {
    const [point] = this.grid.points;
    const { connections, seconds = Infinity, requests = Infinity } = point.cell.parameters;
    const durationMs = Math.min(LONGEST_PILOT_MS, 1000 * seconds);
    const load = httpLoad({ url, connections, rate: null, requests, durationMs });
    this.runner.reportProgress(entry, 0, true);
    const attempt = this.attemptFor({ point, contestant: readContestant(BOEHM) });
    const outcome = await attemptServer({ ...attempt, url, load });
    if ('failure' in outcome) {
      const { code, message } = outcome.failure;
      return {
        failure: { code, message: `${BOEHM}, whose throughput sets the rate, failed. ${message}` },
      };
    }
    const { rate, clientWasBusy } = outcome.answer.report;
    if (clientWasBusy) {
      this.runner.warnings.add(
        `The rate is a share of ${formatRate(rate)}, which is all that forkmark's client can send. ` +
          'The server may sustain more: --load takes a faster client.',
      );
    }
    return { answer: rate };
  }
}

export async function benchProgram(
  command: readonly string[],
  options: BenchOptions & ProgramOptions,
): Promise<Results> {
  const grid = layOutProgramGrid(command, options);
  const { points, contestants, settings } = grid;
  checkCommand(command);
  checkSupport();
  const entries = points.flatMap((point, place) =>
    takeTurns(contestants, place, settings).map((turn) => ({ ...turn, point })),
  );
  const tracing = options.trace === undefined ? null : new ProgramTrace(options.trace);
  const runner = new Runner(entries, (own) => new ProgramTrials(own, grid, tracing), options);
  try {
    return await runner.runAll(headingFor(grid.line, settings.shard), () => [
      ...settings.warnings,
      ...inputWarnings(command),
    ]);
  } finally {
    tracing?.close();
  }
}
