import { describe } from '../../../base/describe.js';
import type { Cycle } from '../../../measure/cycle.js';
import type { CollectorObserver, ObservedHeap, Step } from '../../../measure/observer.js';
import {
  type CandidateKey,
  type Hooks,
  nameOf,
  type Report,
  type RunSettings,
} from '../protocol.js';
import { type Board, type Books, CAPACITY, type NameList, NONE, plainAtomics } from './books.js';
import { Conductor } from './conductor.js';
import { type Clock, Debtor } from './debtor.js';
import { FaultMeter } from './fault-meter.js';
import { Throttle } from './throttle.js';

export interface Surroundings {
  readonly books: Books;
  readonly board: Board;
  readonly clock: Clock;
  readonly settings: RunSettings;
  readonly functionNames: readonly string[];
  report(report: Report): void;
}

/** Connects one thread's marks, wrapped functions and heaps to the experiments. */
export class ThreadProfiler implements Hooks, CollectorObserver {
  readonly debtor: Debtor;
  /** Outermost calls of each wrapped function. */
  readonly calls: Float64Array;
  private readonly conductor: Conductor;
  private readonly functionDepths: Int32Array;
  private readonly functionIds: Int32Array;
  private readonly warnings = new Set<string>();
  private readonly regionId = this.remembering((name) => this.candidateId(`region:${name}`));
  private readonly phaseId = this.remembering((name) => this.candidateId(`phase:${name}`));
  private readonly throughputId = this.remembering((name) =>
    this.pointId('throughput points', name),
  );
  private readonly latencyId = this.remembering((name) => this.pointId('latency points', name));
  /** Their own, or calls that alternate with them could take every turn. */
  private readonly pointThrottle = new Throttle();
  private readonly faults = new FaultMeter();
  private waitsForMarker = false;
  private inSetUp: boolean;
  /** The CPU time in the collector's steps, without the pauses. */
  private stepsNs = 0;

  constructor(private readonly around: Surroundings) {
    const { books, board, clock, settings, functionNames } = around;
    this.debtor = new Debtor(books.openAccount(clock.nowNs()), board, clock);
    this.conductor = new Conductor(books, board, settings.schedule, (experiment) =>
      around.report({ experiment }),
    );
    this.inSetUp = settings.hasSetUp ?? false;
    this.calls = new Float64Array(functionNames.length);
    this.functionDepths = new Int32Array(functionNames.length);
    this.functionIds = new Int32Array(functionNames.length);
  }

  /** Once in a process: starts the whole-run experiment, if there is one. */
  selectFixed(): void {
    const { settings, clock } = this.around;
    if (settings.fixed === undefined) return;
    const { candidate, percent } = settings.fixed;
    this.conductor.select(clock.nowNs(), this.intern('candidates', candidate), percent);
  }

  endSetUp(): void {
    this.inSetUp = false;
    this.calls.fill(0);
  }

  batchEnded(operations: number, faults: number): void {
    const costNs = this.faults.costNs(operations, faults, this.ownCpuNs() - this.stepsNs);
    this.debtor.ran(this.phaseId('faults'), costNs);
  }

  progress(name: string): void {
    const point = this.throughputId(name);
    if (point === NONE) return;
    const nowNs = this.debtor.poll(this.pointThrottle);
    plainAtomics.add(this.around.board.visits, point, 1);
    if (nowNs !== null) this.visited(nowNs);
  }

  begin(name: string): void {
    const point = this.latencyId(name);
    if (point !== NONE) this.around.books.arrive(point, this.virtual(this.debtor.pay()));
  }

  end(name: string): void {
    const point = this.latencyId(name);
    if (point === NONE) return;
    const nowNs = this.debtor.pay();
    if (this.around.books.depart(point, this.virtual(nowNs))) this.visited(nowNs);
    else this.warn(`end(${describe(name)}) was called with no request in flight, and was ignored.`);
  }

  region<Result>(name: string, body: () => Result): Result {
    const id = this.regionId(name);
    this.debtor.enter(id);
    try {
      const result = body();
      if (result instanceof Promise && id !== NONE) {
        this.warn(`The region ${describe(name)} is async: only its part before an await counts.`);
      }
      return result;
    } finally {
      this.debtor.leave(id);
    }
  }

  wait<Result>(block: () => Result): Result {
    if (!this.debtor.beginWait()) return block();
    let result: Result | undefined;
    try {
      result = block();
      return result;
    } finally {
      this.debtor.endWait(result !== 'timed-out');
    }
  }

  notify(): void {
    this.debtor.pay();
  }

  enterFunction(index: number): void {
    if (this.functionDepths[index]++ > 0) return;
    if (this.calls[index]++ === 0) {
      this.functionIds[index] = this.candidateId(`function:${this.around.functionNames[index]}`);
    }
    this.debtor.enter(this.functionIds[index]);
  }

  leaveFunction(index: number): void {
    if (--this.functionDepths[index] === 0) this.debtor.leave(this.functionIds[index]);
  }

  stepBegan(step: Step): void {
    this.stepsNs -= this.ownCpuNs();
    if (step === 'wait') {
      this.waitsForMarker = this.debtor.beginWait();
      return;
    }
    if (step === 'capture') {
      this.around.books.setMarkCandidate(this.phaseId('mark'));
      this.debtor.pay();
    }
    this.debtor.enter(this.phaseId(step));
  }

  stepEnded(step: Step): void {
    if (step !== 'wait') this.debtor.leave(this.phaseId(step));
    else if (this.waitsForMarker) this.debtor.endWait(true);
    this.stepsNs += this.ownCpuNs();
  }

  markAccepted(): void {
    this.debtor.wokenInLoop();
  }

  cycleEnded(_heap: ObservedHeap, { startedAtMs, endedAtMs }: Cycle): void {
    if (this.inSetUp) return;
    this.conductor.cycleEnded(this.around.clock.nowNs(), 1e6 * (endedAtMs - startedAtMs));
  }

  warn(warning: string): void {
    if (this.warnings.has(warning)) return;
    this.warnings.add(warning);
    this.around.report({ warning });
  }

  /** Remembers answers, up to a bound: a program might put a request's number in its names. */
  private remembering(find: (name: string) => number): (name: string) => number {
    const ids = new Map<string, number>();
    return (name) => {
      const id = ids.get(name);
      if (id !== undefined || this.inSetUp || ids.size >= 4 * CAPACITY) return id ?? NONE;
      return ids.set(name, find(name)).get(name) as number;
    };
  }

  private ownCpuNs(): number {
    return this.around.clock.cpuNs() - this.debtor.pausesCpuNs;
  }

  private visited(nowNs: number): void {
    if (this.around.settings.fixed === undefined) this.conductor.visited(nowNs);
  }

  private virtual(nowNs: number): number {
    return nowNs - this.around.books.totalNs(nowNs);
  }

  private candidateId(candidate: CandidateKey): number {
    const { only } = this.around.settings;
    if (this.inSetUp) return NONE;
    this.around.report({ candidate });
    const wanted = only.length === 0 || only.includes(nameOf(candidate));
    return wanted ? this.intern('candidates', candidate) : NONE;
  }

  private pointId(list: NameList, point: string): number {
    this.around.report({ point });
    return this.intern(list, point);
  }

  private intern(list: NameList, name: string): number {
    const id = this.around.books.intern(list, name, CAPACITY);
    if (id === NONE) this.warn(`There are more than ${CAPACITY} ${list}. The rest were ignored.`);
    return id;
  }
}
