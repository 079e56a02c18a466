// Runs experiments one after another. It has no thread of its own: whichever thread passes a point
// when a change is due makes it, so an experiment begins and ends exactly at a visit.
//
// Each experiment has two stages. First queues and the collector's pacer settle to the new speeds,
// and then it is measured. While a heap is collecting, each stage ends with a cycle.
import {
  type CandidateKey,
  type Experiment,
  LEAST_VISITS,
  type Requests,
  type Schedule,
} from '../protocol.js';
import { planRound } from '../rounds.js';
import { type Board, type Books, CAPACITY, plainAtomics } from './books.js';

/** Indices into `board.state`. All start at 0. */
const enum At {
  Stage,
  DueNs,
  Visits,
  Round,
  RoundSize,
  Place,
  Percent,
  StartNs,
  StartDelayNs,
  CycleEndNs,
  CycleGapNs,
}

const enum Stage {
  Unstarted,
  WarmingUp,
  Settling,
  Measuring,
}

/** For V8 to optimise the hot code, and for the candidates to turn up. */
const WARM_UP_NS = 100e6;
/** Rounds start short and double, so that a short program still gets through a few. */
const FIRST_EXPERIMENT_MS = 20;
const SETTLING_SHARE = 0.25;
/** A heap counts as no longer collecting after this many of its usual gaps between cycles. */
const CYCLE_PATIENCE = 3;
const LONGEST_CYCLE_WAIT_NS = 10e9;

export class Conductor {
  private readonly state: Float64Array;

  constructor(
    private readonly books: Books,
    private readonly board: Board,
    private readonly schedule: Schedule,
    private readonly publish: (experiment: Experiment) => void,
  ) {
    this.state = board.state;
  }

  /** After a visit to a point, by a thread that owes nothing. */
  visited(nowNs: number): void {
    // Threads may lose one another's counts. That only makes an experiment a visit longer.
    if (this.state[At.Visits] < LEAST_VISITS) this.state[At.Visits]++;
    if (!this.isDue(nowNs) || plainAtomics.compareExchange(this.board.lock, 0, 0, 1) !== 0) return;
    try {
      if (this.isDue(nowNs)) this.moveOn(nowNs);
    } finally {
      plainAtomics.store(this.board.lock, 0, 0);
    }
  }

  cycleEnded(nowNs: number, lengthNs: number): void {
    const { state } = this;
    state[At.CycleGapNs] = state[At.CycleEndNs] === 0 ? lengthNs : nowNs - state[At.CycleEndNs];
    state[At.CycleEndNs] = nowNs;
  }

  select(nowNs: number, candidate: number, percent: number): void {
    this.books.select(nowNs, candidate, percent);
    this.board.selected[0] = candidate;
    this.state[At.Percent] = percent;
  }

  private isDue(nowNs: number): boolean {
    const { state } = this;
    if (nowNs < state[At.DueNs]) return false;
    if (state[At.Stage] === Stage.Measuring && state[At.Visits] < LEAST_VISITS) return false;
    const patienceNs = Math.min(CYCLE_PATIENCE * state[At.CycleGapNs], LONGEST_CYCLE_WAIT_NS);
    return state[At.CycleEndNs] >= state[At.DueNs] || nowNs - state[At.CycleEndNs] > patienceNs;
  }

  private moveOn(nowNs: number): void {
    const stage = this.state[At.Stage];
    if (stage === Stage.Settling) {
      this.startMeasuring(nowNs);
      this.enter(Stage.Measuring, nowNs + this.lengthNs());
      return;
    }
    if (stage === Stage.Measuring) this.publish(this.result(nowNs));
    if (stage !== Stage.Unstarted && this.selectNext(nowNs)) {
      this.enter(Stage.Settling, nowNs + SETTLING_SHARE * this.lengthNs());
    } else {
      this.enter(Stage.WarmingUp, nowNs + WARM_UP_NS);
    }
  }

  private enter(stage: Stage, dueNs: number): void {
    this.state[At.Stage] = stage;
    this.state[At.DueNs] = dueNs;
    this.state[At.Visits] = 0;
  }

  private lengthNs(): number {
    const growingMs = FIRST_EXPERIMENT_MS * 2 ** (this.state[At.Round] - 1);
    return 1e6 * Math.min(growingMs, this.schedule.experimentMs);
  }

  /** False while the program has run no candidate. One that turns up later joins the next round. */
  private selectNext(nowNs: number): boolean {
    const { state, schedule } = this;
    const plan = () =>
      planRound(state[At.RoundSize], schedule.percents, schedule.seed * 2 ** 20 + state[At.Round]);
    if (state[At.Place] >= plan().length) {
      state[At.RoundSize] = this.books.names('candidates').length;
      if (state[At.RoundSize] === 0) return false;
      state[At.Round]++;
      state[At.Place] = 0;
    }
    const { id, percent } = plan()[state[At.Place]++];
    this.select(nowNs, id, percent);
    return true;
  }

  private startMeasuring(nowNs: number): void {
    const { books, board, state } = this;
    state[At.StartNs] = nowNs;
    state[At.StartDelayNs] = books.totalNs(nowNs);
    board.atStart.set(board.visits);
    for (const point of books.names('latency points').keys()) {
      const requests = books.requests(point, nowNs - state[At.StartDelayNs]);
      const { arrivals, departures, inFlightNs } = requests;
      board.atStart.set([arrivals, departures, inFlightNs], CAPACITY + 3 * point);
    }
  }

  private requestsSinceStart(point: number, virtualNs: number): Requests {
    const [arrivals, departures, inFlightNs] = this.board.atStart.subarray(CAPACITY + 3 * point);
    const now = this.books.requests(point, virtualNs);
    return {
      arrivals: now.arrivals - arrivals,
      departures: now.departures - departures,
      inFlightNs: now.inFlightNs - inFlightNs,
    };
  }

  private result(nowNs: number): Experiment {
    const { books, board, state } = this;
    const totalNs = books.totalNs(nowNs);
    const delayNs = totalNs - state[At.StartDelayNs];
    const visitsOf = (point: number) => (board.visits[point] - board.atStart[point]) >>> 0;
    const requestsOf = (point: number) => this.requestsSinceStart(point, nowNs - totalNs);
    return {
      candidate: books.names('candidates')[board.selected[0]] as CandidateKey,
      percent: state[At.Percent],
      round: `${this.schedule.seed}.${process.pid}.${state[At.Round]}`,
      durationNs: Math.max(0, nowNs - state[At.StartNs] - delayNs),
      delayNs,
      visits: new Map(books.names('throughput points').map((name, id) => [name, visitsOf(id)])),
      requests: new Map(books.names('latency points').map((name, id) => [name, requestsOf(id)])),
    };
  }
}
