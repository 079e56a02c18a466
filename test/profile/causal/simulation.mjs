// The real profiler, on a clock that only the test moves. The test's own code is one thread, which
// may pause. Any other thread is a chain of scheduled events, and must never need to.
import { createBoard, nativeCausal } from '../../../dist/profile/causal/inside/delay-ledger.js';
import { ThreadProfiler } from '../../../dist/profile/causal/inside/thread-profiler.js';
import { rank } from '../../../dist/profile/causal/ranking.js';

export const MS = 1e6;

export class Simulation {
  nowNs = 1000 * MS;
  reports = [];
  ledger = nativeCausal().openCausalBooks('private');
  #board = createBoard();
  #events = [];

  constructor({ percents = [25, 50, 75, 100], overshootNs = 0, only = [], fixed } = {}) {
    this.settings = { percents, experimentMs: 200, seed: 1, only, fixed };
    this.overshootNs = overshootNs;
  }

  thread(idleNs = () => 0) {
    const pause = (ns) => this.spend(Math.min(ns, MS) + this.overshootNs);
    return new ThreadProfiler({
      ledger: this.ledger,
      board: this.#board,
      clock: { nowNs: () => this.nowNs, cpuNs: () => this.nowNs, pause, idleNs },
      settings: this.settings,
      report: (report) => this.reports.push(report),
    });
  }

  after(ns, act) {
    this.#events.push({ atNs: this.nowNs + ns, act });
    this.#events.sort((a, b) => a.atNs - b.atNs);
  }

  spend(ns) {
    const endNs = this.nowNs + ns;
    while (this.#events[0]?.atNs <= endNs) this.#nextEvent();
    this.nowNs = endNs;
  }

  spendUntil(done) {
    while (!done()) this.#nextEvent();
  }

  #nextEvent() {
    const { atNs, act } = this.#events.shift();
    this.nowNs = atNs;
    act();
  }

  get experiments() {
    return this.reports.flatMap(({ experiment }) => experiment ?? []);
  }

  /** Repeats `step` for some simulated time, and returns the gains in points, by candidate. */
  gains(step, seconds = 20) {
    for (const endNs = this.nowNs + seconds * 1000 * MS; this.nowNs < endNs; ) step();
    const [{ curves, percents }] = rank(this.experiments);
    const pointsOf = (gains) => percents.map((at) => Math.round(100 * gains.get(at).value) + 0);
    return Object.fromEntries(curves.map(({ label, gains }) => [label, pointsOf(gains)]));
  }
}
