// The client of `--url`. Requests fall due on a schedule that never slips, and each one's latency
// counts from then, so that a stall of the server is charged to every request that it held up.
import { Agent, get } from 'node:http';
import { describe } from '../../../base/describe.js';
import { formatMs, formatRate } from '../../../formats/numbers.js';
import { LatencyHistogram } from '../../statistics/latency.js';
import { cpuMsSoFar } from '../../trial/other-load.js';
import { type Load, type LoadReport, ServerFailure } from './load.js';

export interface HttpPlan {
  readonly url: URL;
  readonly connections: number;
  /** Requests per second. Null sends each as soon as a connection is free, to find the most. */
  readonly rate: number | null;
  /** The load ends after this many requests, or with a null rate after `durationMs` if sooner. */
  readonly requests: number;
  readonly durationMs: number;
}

/** A request that is this late ends the trial. */
const PATIENCE_MS = 10_000;
/** A timer may fire a millisecond late, so an idle client sleeps through a shorter wait. */
const SHORTEST_TIMER_MS = 2;
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));
/** A server cannot keep up if its queue stays this long through the last third, and still grows. */
const BACKLOG = { leastMs: 100, shareOfLoad: 0.02 };
const BUSY_SHARE_OF_CORE = 0.85;

class HttpClient {
  private readonly agent = new Agent({ keepAlive: true });
  private readonly latency = new LatencyHistogram();
  /** Maps each request in flight to when it was due, the oldest first. */
  private readonly inFlight = new Map<number, number>();
  private readonly cpuBeforeMs = cpuMsSoFar();
  private readonly originMs = performance.now();
  private readonly watchdog = setInterval(() => this.checkPatience(), PATIENCE_MS / 10);
  private timer: NodeJS.Timeout | undefined;
  private closed = false;
  private sent = 0;
  private late = 0;
  private answeredAtMs = 0;
  private quickestMs = Infinity;
  private quickestInLastThirdMs = Infinity;
  /** Adds the latencies of the load's last sixth, and takes away those of the sixth before. */
  private growthMs = 0;
  /** When the client meant to wake, if a connection was free and no request was due. */
  private wakeAtMs = Infinity;
  private longestStallMs = 0;

  constructor(
    private readonly plan: HttpPlan,
    private readonly resolve: (report: LoadReport) => void,
    private readonly reject: (failure: ServerFailure) => void,
  ) {}

  /** Sends every request that is due and has a connection, and arranges to be called again. */
  sendDue(): void {
    const { rate, requests, durationMs, connections } = this.plan;
    clearTimeout(this.timer);
    while (!this.closed && this.inFlight.size < connections) {
      const nowMs = this.elapsedMs();
      this.longestStallMs = Math.max(this.longestStallMs, nowMs - this.wakeAtMs);
      if (this.sent === requests || (rate === null && nowMs >= durationMs)) {
        if (this.inFlight.size === 0) this.finish();
        return;
      }
      const dueMs = rate === null ? nowMs : (1000 * this.sent) / rate;
      const waitMs = dueMs - nowMs;
      this.wakeAtMs = waitMs > 0 ? dueMs : Infinity;
      if (waitMs <= 0) this.send(this.sent++, dueMs);
      else if (waitMs < SHORTEST_TIMER_MS && this.inFlight.size === 0) {
        Atomics.wait(neverSignalled, 0, 0, waitMs);
      } else {
        this.timer = setTimeout(() => this.sendDue(), Math.max(1, waitMs - 1));
        return;
      }
    }
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    clearInterval(this.watchdog);
    this.agent.destroy();
  }

  private elapsedMs(): number {
    return performance.now() - this.originMs;
  }

  private send(number: number, dueMs: number): void {
    this.inFlight.set(number, dueMs);
    const fail = (what: string) =>
      this.reject(new ServerFailure('ERR_SERVER_ANSWER', `Request ${number + 1} ${what}.`));
    let answered = false;
    const request = get(this.plan.url, { agent: this.agent }, (response) => {
      answered = true;
      const { statusCode = 0, statusMessage } = response;
      if (statusCode >= 400)
        return fail(`was answered with ${statusCode} ${describe(statusMessage)}`);
      response.on('error', ({ message }) => fail(`got only part of its answer: ${message}`));
      response.on('end', () => this.record(number, dueMs)).resume();
    });
    request.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      // A server may close an idle connection just as a request goes out on it.
      const crossed = request.reusedSocket && !answered && /^(ECONNRESET|EPIPE)$/.test(code ?? '');
      if (crossed && !this.closed) this.send(number, dueMs);
      else fail(`failed: ${message || code}`);
    });
  }

  private record(number: number, dueMs: number): void {
    const { rate, requests } = this.plan;
    this.answeredAtMs = this.elapsedMs();
    const latencyMs = this.answeredAtMs - dueMs;
    this.latency.record(latencyMs);
    if (rate !== null && latencyMs > 1000 / rate) this.late++;
    this.quickestMs = Math.min(this.quickestMs, latencyMs);
    const sixthsFromEnd = Math.ceil((requests - number) / Math.floor(requests / 6));
    if (sixthsFromEnd <= 2) {
      this.growthMs += sixthsFromEnd === 1 ? latencyMs : -latencyMs;
      this.quickestInLastThirdMs = Math.min(this.quickestInLastThirdMs, latencyMs);
    }
    // The agent takes the connection back on the next tick.
    process.nextTick(() => {
      this.inFlight.delete(number);
      this.sendDue();
    });
  }

  private checkPatience(): void {
    const nowMs = this.elapsedMs();
    const [oldestMs = nowMs] = this.inFlight.values();
    if (nowMs - oldestMs < PATIENCE_MS) return;
    const isAnswering = nowMs - this.answeredAtMs < PATIENCE_MS / 2;
    const othersAreLate = [...this.inFlight.values()].every((ms) => nowMs - ms > PATIENCE_MS / 2);
    if (isAnswering && othersAreLate && this.plan.rate !== null)
      this.reject(this.overload(nowMs - oldestMs));
    else {
      const hint =
        this.inFlight.size > 1
          ? ' If the server takes one connection at a time, give --connections 1.'
          : '';
      const message = `A request got no answer in ${formatMs(PATIENCE_MS)}.${hint}`;
      this.reject(new ServerFailure('ERR_SERVER_ANSWER', message));
    }
  }

  private isBusy(): boolean {
    return cpuMsSoFar() - this.cpuBeforeMs > BUSY_SHARE_OF_CORE * this.elapsedMs();
  }

  private achievedRate(): number {
    return (1000 * (this.sent - this.inFlight.size)) / this.elapsedMs();
  }

  private overload(behindMs: number): ServerFailure {
    const [who, cure] = this.isBusy()
      ? ["forkmark's own client", 'Lower --rate, or bring a faster client with --load.']
      : ['The server', 'Lower --rate.'];
    return new ServerFailure(
      'ERR_SERVER_OVERLOADED',
      `${who} cannot keep up with ${formatRate(this.plan.rate ?? 0)}: it managed ` +
        `${formatRate(this.achievedRate())} and fell ${formatMs(behindMs)} behind, so there is no latency to report. ${cure}`,
    );
  }

  private finish(): void {
    const { rate, durationMs } = this.plan;
    const backlogMs = this.quickestInLastThirdMs - this.quickestMs;
    const isLong = backlogMs > Math.max(BACKLOG.leastMs, BACKLOG.shareOfLoad * durationMs);
    // The queue behind one long pause is long too, but it drains.
    if (rate !== null && isLong && this.growthMs > 0) {
      this.reject(this.overload(this.elapsedMs() - durationMs));
      return;
    }
    this.resolve({
      rate: rate ?? this.achievedRate(),
      operations: this.sent,
      latency: this.latency.summary(),
      lateOperations: this.late,
      noiseFloorMs: this.longestStallMs,
      clientWasBusy: this.isBusy(),
    });
  }
}

export const httpLoad =
  (plan: HttpPlan): Load =>
  (_folder, signal) => {
    let client: HttpClient;
    return new Promise<LoadReport>((resolve, reject) => {
      client = new HttpClient(plan, resolve, reject);
      signal.addEventListener('abort', () => reject(signal.reason));
      client.sendDue();
    }).finally(() => client.close());
  };
