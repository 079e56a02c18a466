// One trial of a server: start it, wait until it is ready, put it under load, and end it.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatMs } from '../../../formats/numbers.js';
import { residentMemory } from '../../../process/proc.js';
import { withScratchFolder } from '../../../process/scratch.js';
import type { Trial } from '../../results/result.js';
import { watchOtherLoad } from '../../trial/other-load.js';
import type { Outcome } from '../../trial/protocol.js';
import { type Attempt, describeCrash, executeIn } from '../attempt.js';
import { checkLoaded, type Execution, nowMs } from '../execute.js';
import { lastWords, ProcessGroup } from '../process-group.js';
import { trialOf } from '../trial.js';
import { type Load, type LoadReport, ServerFailure } from './load.js';
import { checkPortIsFree, cpuMsOf, untilAnswering, untilListening } from './readiness.js';

export interface ServerAttempt extends Attempt {
  /** The server is ready once it answers here. */
  readonly url: URL | null;
  readonly load: Load;
}

export interface Served {
  readonly execution: Execution;
  readonly report: LoadReport;
  /** The load ran between these instants of the log's clock. */
  readonly fromMs: number;
  readonly toMs: number;
  /** The server's CPU time during the load. */
  readonly cpuMs: number;
  readonly busyShare: number | null;
}

const START_MS = 30_000;
const STOP_MS = 5000;
/** A client sees a dying server's connections break a moment before its parent sees it end. */
const DEATH_MS = 200;
const POLL_MS = 20;

async function measureLoad(load: () => Promise<LoadReport>, pids: ReadonlySet<number>) {
  const [fromMs, otherLoad] = [nowMs(), watchOtherLoad()];
  const [serverBeforeMs, clientBeforeMs] = [cpuMsOf(pids), cpuMsOf([process.pid])];
  const report = await load();
  const cpuMs = Math.max(0, cpuMsOf(pids) - serverBeforeMs);
  const busyShare = otherLoad(cpuMs + cpuMsOf([process.pid]) - clientBeforeMs);
  return { report, fromMs, toMs: nowMs(), cpuMs, busyShare };
}

class Server {
  /** Holds the processes that have loaded the library. A wrapper may end before they do. */
  private pids: ReadonlySet<number> = new Set();
  private execution: Execution | undefined;
  private readonly ended: Promise<Execution>;
  /** Aborts when the server ends or the user interrupts. */
  private readonly stop: AbortSignal;

  constructor(
    private readonly attempt: ServerAttempt,
    private readonly group: ProcessGroup,
    private readonly folder: string,
  ) {
    const ending = new AbortController();
    this.stop = AbortSignal.any([ending.signal, ...(attempt.signal ? [attempt.signal] : [])]);
    this.ended = executeIn(group, folder, attempt, (log) => {
      this.pids = log.running;
    });
    const onEnd = (execution?: Execution) => {
      this.execution = execution;
      ending.abort();
    };
    this.ended.then(onEnd, () => onEnd());
  }

  async serve(): Promise<Served> {
    let started = false;
    try {
      await this.untilReady();
      started = true;
      const measured = await this.underLoad();
      return { ...measured, execution: await this.terminate() };
    } catch (thrown) {
      throw await this.explain(thrown, started);
    }
  }

  private async untilReady(): Promise<void> {
    const { url, timeoutMs } = this.attempt;
    // The set of processes exists once the program has been spawned, which takes a turn.
    await sleep(0);
    const limitMs = timeoutMs ?? START_MS;
    await (url
      ? untilAnswering(url, limitMs, this.stop)
      : untilListening(this.pids, limitMs, this.stop));
    // The log is read at intervals, and the server's processes must be known before the load.
    for (let left = 10; left > 0 && this.pids.size === 0; left--) await sleep(POLL_MS);
    this.stop.throwIfAborted();
  }

  private async underLoad() {
    const { load, timeoutMs } = this.attempt;
    const deadline = timeoutMs === null ? [] : [AbortSignal.timeout(Math.ceil(timeoutMs))];
    const signal = AbortSignal.any([this.stop, ...deadline]);
    return measureLoad(() => load(this.folder, signal), this.pids).catch((thrown) => {
      if (!deadline[0]?.aborted) throw thrown;
      const message = 'The load had not ended in time. If it is only long, raise --timeout.';
      throw new ServerFailure('ERR_TRIAL_HUNG', message);
    });
  }

  private async terminate(): Promise<Execution> {
    this.stop.throwIfAborted();
    this.group.signal('SIGTERM');
    const isRunning = () => !this.execution || [...this.pids].some((pid) => residentMemory(pid));
    for (let waitedMs = 0; isRunning(); waitedMs += POLL_MS) {
      if (waitedMs >= STOP_MS) {
        const message = `The server was still running ${formatMs(STOP_MS)} after SIGTERM, and was killed.`;
        throw new ServerFailure('ERR_SERVER_STOP', message);
      }
      await sleep(POLL_MS);
    }
    const execution = await this.ended;
    this.attempt.signal?.throwIfAborted();
    // Servers differ in the status with which they answer SIGTERM, but another signal is a crash.
    if (execution.signal === null || execution.signal === 'SIGTERM') return execution;
    throw new ServerFailure(
      'ERR_SERVER_STOP',
      `After SIGTERM, the server ${describeCrash(execution)}`,
    );
  }

  /** Ends the server. If it had ended by itself, that is the cause of whatever was thrown. */
  private async explain(thrown: unknown, started: boolean): Promise<unknown> {
    const code = thrown instanceof ServerFailure ? thrown.code : null;
    if (code !== null) await Promise.race([this.ended, sleep(DEATH_MS)]);
    const died = code !== 'ERR_SERVER_STOP' && this.execution !== undefined;
    this.group.signal('SIGKILL');
    const execution = await this.ended;
    this.attempt.signal?.throwIfAborted();
    const words = await lastWords(join(this.folder, 'errors'));
    if (!died) {
      const quoted = thrown instanceof ServerFailure && code !== 'ERR_LOAD_FAILED';
      return quoted
        ? new ServerFailure(thrown.code, thrown.message + words.replace('Its', "The server's"))
        : thrown;
    }
    const how = describeCrash(execution);
    if (started)
      return new ServerFailure('ERR_TRIAL_CRASHED', `Under load, the server ${how}${words}`);
    const hint = execution.status === 0 ? ' It must stay in the foreground.' : '';
    return new ServerFailure(
      'ERR_SERVER_START',
      `The server did not start: it ${how}${hint}${words}`,
    );
  }
}

export async function attemptServer(attempt: ServerAttempt): Promise<Outcome<Served>> {
  attempt.signal?.throwIfAborted();
  const group = new ProcessGroup(attempt.signal);
  try {
    if (attempt.url) await checkPortIsFree(attempt.url);
    const served = await withScratchFolder((folder) => new Server(attempt, group, folder).serve());
    checkLoaded(served.execution);
    return { answer: served };
  } catch (thrown) {
    if (!(thrown instanceof ServerFailure)) throw thrown;
    return { failure: { code: thrown.code, message: thrown.message } };
  } finally {
    group.close();
  }
}

/** The cycles and the CPU time are those of the load, without the server's start and end. */
export function trialOfServer(served: Served, round: number): Trial {
  const { execution, report, fromMs, toMs, cpuMs, busyShare } = served;
  const { noiseFloorMs, clientWasBusy: _, ...figures } = report;
  const cycles = execution.log.cycles.filter(
    (each) => each.endedAtMs > fromMs && each.startedAtMs < toMs,
  );
  const fallbacks = cycles.filter(({ fallback }) => fallback).length;
  const underLoad = { ...figures, cycles: cycles.length, fallbacks };
  const trial = trialOf(execution, round, '', { cycles, otherPauses: [] });
  return { ...trial, underLoad, cpuMs, faults: null, busyShare, noiseFloorMs };
}
