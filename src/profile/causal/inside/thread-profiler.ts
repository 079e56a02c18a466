// Connects one thread's marks, wrapped functions and heaps to the experiments.
import { isMainThread } from 'node:worker_threads';
import { describe } from '../../../base/describe.js';
import type { Cycle } from '../../../trace/cycle.js';
import type { CollectorObserver, ObservedHeap, Step } from '../../../trace/observer.js';
import { type Hooks, isWanted, type ThreadSummary } from '../protocol.js';
import type { ProfilerContext } from './context.js';
import { CAPACITY, type NameList, NONE, plainAtomics } from './delay-ledger.js';
import { FaultMeter } from './fault-meter.js';
import { createScheduler } from './scheduler.js';
import { ThreadDelay } from './thread-delay.js';

export class ThreadProfiler implements CollectorObserver, Hooks {
  readonly delay = new ThreadDelay(this.context);
  private readonly scheduler = createScheduler(this.context);
  private readonly functions = this.context.settings.wrapping?.names ?? [];
  private readonly depths = this.functions.map(() => 0);
  private readonly calls = this.functions.map(() => 0);
  private readonly warnings = new Set<string>();
  private readonly regionId = this.idsIn('candidates', 'region:');
  private readonly phaseId = this.idsIn('candidates', 'phase:');
  private readonly functionId = this.idsIn('candidates', 'function:');
  private readonly throughputId = this.idsIn('throughput points');
  private readonly latencyId = this.idsIn('latency points');
  /** Their own, or calls that alternate with them could take every turn. */
  private readonly pollAtPoint = this.delay.throttledPay();
  private readonly faults = new FaultMeter();
  private waitsForMarker = false;
  /** Null during a set-up. */
  private began: { atNs: number; busyNs: number } | null = null;
  /** The CPU time in the collector's steps, without the pauses. */
  private stepsNs = 0;

  constructor(private readonly context: ProfilerContext) {
    if (!(context.settings.hasSetUp && isMainThread)) this.start();
  }

  /** What came before is left out of a run's time: Node's start, the profiler's, and any set-up. */
  start(): void {
    const atNs = this.context.clock.nowNs();
    this.began = { atNs, busyNs: this.busyNs(atNs) };
    this.calls.fill(0);
  }

  summary(): ThreadSummary {
    const endNs = this.context.clock.nowNs();
    const startNs = this.began?.atNs ?? endNs;
    const busyNs = this.busyNs(endNs) - (this.began?.busyNs ?? 0);
    const delayNs = this.context.ledger.totalNs(endNs) - this.delay.owedNs(endNs);
    return { main: isMainThread, startNs, endNs, busyNs, delayNs, calls: this.calls };
  }

  /** After some operations of a workload, with the page faults that its thread has had so far. */
  batchEnded(operations: number, faults: number): void {
    const costNs = this.faults.costNs(operations, faults, this.delay.ownCpuNs() - this.stepsNs);
    this.delay.ran(this.phaseId('faults'), costNs);
  }

  progress(name: string): void {
    const point = this.throughputId(name);
    if (point === NONE) return;
    const nowNs = this.pollAtPoint();
    plainAtomics.add(this.context.board.visits, point, 1);
    if (nowNs !== null) this.scheduler.visited(nowNs);
  }

  begin(name: string): void {
    const point = this.latencyId(name);
    if (point !== NONE) this.context.ledger.arrive(point, this.virtual(this.delay.pay()));
  }

  end(name: string): void {
    const point = this.latencyId(name);
    if (point === NONE) return;
    const nowNs = this.delay.pay();
    if (this.context.ledger.depart(point, this.virtual(nowNs))) this.scheduler.visited(nowNs);
    else this.warn(`end(${describe(name)}) was called with no request in flight, and was ignored.`);
  }

  region<Result>(name: string, body: () => Result): Result {
    const id = this.regionId(name);
    this.delay.enter(id);
    try {
      const result = body();
      if (result instanceof Promise && id !== NONE) {
        this.warn(`The region ${describe(name)} is async: only its part before an await counts.`);
      }
      return result;
    } finally {
      this.delay.leave(id);
    }
  }

  wait<Result>(block: () => Result): Result {
    if (!this.delay.beginWait()) return block();
    let result: Result | undefined;
    try {
      result = block();
      return result;
    } finally {
      this.delay.endWait(result !== 'timed-out');
    }
  }

  notify(): void {
    this.delay.pay();
  }

  enterFunction(index: number): void {
    if (this.depths[index]++ > 0) return;
    this.calls[index]++;
    this.delay.enter(this.functionId(this.functions[index]));
  }

  leaveFunction(index: number): void {
    if (--this.depths[index] === 0) this.delay.leave(this.functionId(this.functions[index]));
  }

  stepBegan(step: Step): void {
    this.stepsNs -= this.delay.ownCpuNs();
    if (step === 'capture') {
      this.context.ledger.setMarkCandidate(this.phaseId('mark'));
      this.delay.pay();
    }
    if (step === 'wait') this.waitsForMarker = this.delay.beginWait();
    else this.delay.enter(this.phaseId(step));
  }

  stepEnded(step: Step): void {
    if (step !== 'wait') this.delay.leave(this.phaseId(step));
    else if (this.waitsForMarker) this.delay.endWait(true);
    this.stepsNs += this.delay.ownCpuNs();
  }

  markAccepted(): void {
    this.delay.wokenInLoop();
  }

  cycleEnded(_heap: ObservedHeap, { startedAtMs, endedAtMs }: Cycle): void {
    if (!this.began) return;
    this.scheduler.cycleEnded(this.context.clock.nowNs(), 1e6 * (endedAtMs - startedAtMs));
  }

  private warn(warning: string): void {
    if (!this.warnings.has(warning)) this.context.report({ warning });
    this.warnings.add(warning);
  }

  /** Remembers answers, up to a bound: a program might put a request's number in its names. */
  private idsIn(list: NameList, kind = ''): (name: string) => number {
    const ids = new Map<string, number>();
    return (name) => {
      const id = ids.get(name);
      if (id !== undefined || !this.began || ids.size >= 4 * CAPACITY) return id ?? NONE;
      return ids.set(name, this.register(list, kind + name)).get(name) as number;
    };
  }

  private register(list: NameList, name: string): number {
    const { ledger, settings, report } = this.context;
    report(list === 'candidates' ? { candidate: name } : { point: name });
    if (list === 'candidates' && !isWanted(name, settings)) return NONE;
    const id = ledger.intern(list, name, CAPACITY);
    if (id === NONE) this.warn(`There are more than ${CAPACITY} ${list}. The rest were ignored.`);
    return id;
  }

  /** Not waiting, nor idle in the event loop. A main thread's includes its process's markers. */
  private busyNs(nowNs: number): number {
    const markersNs = isMainThread ? this.context.ledger.markerBusyNs() : 0;
    return nowNs - this.delay.asleepNs(nowNs) + markersNs;
  }

  private virtual(nowNs: number): number {
    return nowNs - this.context.ledger.totalNs(nowNs);
  }
}
