// Runs experiments one after another. It has no thread of its own: whichever thread passes a point
// when a change is due makes it, so an experiment begins and ends exactly at a visit.
//
// Each experiment has two stages. First queues and the collector's pacer settle to the new speeds,
// and then it is measured. While a heap is collecting, each stage ends with a cycle.
import { type Count, LEAST_VISITS } from '../protocol.js';
import { planRound } from '../rounds.js';
import type { ProfilerContext } from './context.js';
import { CAPACITY, NONE, plainAtomics } from './delay-ledger.js';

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

export function createScheduler({ ledger, board, clock, settings, report }: ProfilerContext) {
  const { state } = board;
  const { fixed, percents, seed } = settings;
  if (fixed && board.selected[0] === NONE) {
    select(clock.nowNs(), ledger.intern('candidates', fixed.candidate, CAPACITY), fixed.percent);
  }

  function select(nowNs: number, candidate: number, percent: number): void {
    ledger.select(nowNs, candidate, percent);
    board.selected[0] = candidate;
    state[At.Percent] = percent;
  }

  /** False while the program has run no candidate. One that turns up later joins the next round. */
  function selectNext(nowNs: number): boolean {
    const plan = () => planRound(state[At.RoundSize], percents, seed * 2 ** 20 + state[At.Round]);
    if (state[At.Place] >= plan().length) {
      state[At.RoundSize] = ledger.names('candidates').length;
      if (state[At.RoundSize] === 0) return false;
      state[At.Round]++;
      state[At.Place] = 0;
    }
    const { id, percent } = plan()[state[At.Place]++];
    select(nowNs, id, percent);
    return true;
  }

  /** Returns what the stage saw, and counts afresh. */
  function endStage(nowNs: number) {
    const totalNs = ledger.totalNs(nowNs);
    const delayNs = totalNs - state[At.StartDelayNs];
    const durationNs = Math.max(0, nowNs - state[At.StartNs] - delayNs);
    [state[At.StartNs], state[At.StartDelayNs], state[At.Visits]] = [nowNs, totalNs, 0];
    const counts = ledger.names('throughput points').map((point, id): Count => {
      return { point, timeNs: durationNs, visits: plainAtomics.exchange(board.visits, id, 0) };
    });
    for (const [id, point] of ledger.names('latency points').entries()) {
      const now = ledger.requests(id, nowNs - totalNs);
      const totals = [now.inFlightNs, now.arrivals, now.departures];
      const [timeNs, visits, departures] = totals.map((n, i) => n - board.requests[3 * id + i]);
      board.requests.set(totals, 3 * id);
      counts.push({ point, timeNs, visits, departures });
    }
    const round = `${seed}.${process.pid}.${state[At.Round]}`;
    const candidate = ledger.names('candidates')[board.selected[0]];
    return { candidate, percent: state[At.Percent], round, durationNs, delayNs, counts };
  }

  function nextStage(nowNs: number): [Stage, lengthNs: number] {
    const [stage, experiment] = [state[At.Stage], endStage(nowNs)];
    const lengthNs = () =>
      1e6 * Math.min(FIRST_EXPERIMENT_MS * 2 ** (state[At.Round] - 1), settings.experimentMs);
    if (stage === Stage.Settling) return [Stage.Measuring, lengthNs()];
    if (stage === Stage.Measuring) report({ experiment });
    if (stage === Stage.Unstarted || !selectNext(nowNs)) return [Stage.WarmingUp, WARM_UP_NS];
    return [Stage.Settling, SETTLING_SHARE * lengthNs()];
  }

  function isDue(nowNs: number): boolean {
    if (fixed || nowNs < state[At.DueNs]) return false;
    if (state[At.Stage] === Stage.Measuring && state[At.Visits] < LEAST_VISITS) return false;
    const patienceNs = Math.min(CYCLE_PATIENCE * state[At.CycleGapNs], LONGEST_CYCLE_WAIT_NS);
    return state[At.CycleEndNs] >= state[At.DueNs] || nowNs - state[At.CycleEndNs] > patienceNs;
  }

  return {
    /** After a visit to a point, by a thread that owes nothing. */
    visited(nowNs: number): void {
      // Threads may lose one another's counts. That only makes an experiment a visit longer.
      if (state[At.Visits] < LEAST_VISITS) state[At.Visits]++;
      if (!isDue(nowNs) || plainAtomics.exchange(board.lock, 0, 1) === 1) return;
      try {
        if (!isDue(nowNs)) return;
        const [stage, lengthNs] = nextStage(nowNs);
        [state[At.Stage], state[At.DueNs]] = [stage, nowNs + lengthNs];
      } finally {
        plainAtomics.exchange(board.lock, 0, 0);
      }
    },
    cycleEnded(nowNs: number, lengthNs: number): void {
      state[At.CycleGapNs] = state[At.CycleEndNs] === 0 ? lengthNs : nowNs - state[At.CycleEndNs];
      state[At.CycleEndNs] = nowNs;
    },
  };
}
