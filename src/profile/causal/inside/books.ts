// The state that a process's threads share: native books (see native/profile/delay_ledger.h for the
// arithmetic), and a board in shared memory for what must be cheap to read.
import { loadAddon } from '../../../native/addon.js';
import type { Requests } from '../protocol.js';

export interface Account {
  /** Books the time up to now, notes which candidate runs from now on, and returns what is owed. */
  advance(nowNs: number, running: number): number;
  add(ns: number): void;
}

export type NameList = 'candidates' | 'throughput points' | 'latency points';

export interface Books {
  openAccount(nowNs: number): Account;
  select(nowNs: number, candidate: number, percent: number): void;
  totalNs(nowNs: number): number;
  setMarkCandidate(candidate: number): void;
  markerBusyNs(): number;
  /** `NONE` if the list is full. */
  intern(list: NameList, name: string, capacity: number): number;
  names(list: NameList): string[];
  arrive(point: number, virtualNs: number): void;
  /** False if no request is in flight. */
  depart(point: number, virtualNs: number): boolean;
  requests(point: number, virtualNs: number): Requests;
}

interface NativeCausal {
  openCausalBooks(scope: 'process' | 'private'): Books;
  /** Returns early from a long pause. */
  causalPause(ns: number): void;
}

export const nativeCausal = (): NativeCausal => loadAddon<NativeCausal>();

export const NONE = -1;
/** Of each list of names. */
export const CAPACITY = 256;

export class Board {
  /** The id of the candidate that is being sped up. */
  readonly selected: Int32Array;
  /** Held to change `state` and `atStart`. */
  readonly lock: Int32Array;
  /** By throughput point. The counts wrap around. */
  readonly visits: Uint32Array;
  /** The conductor's variables. */
  readonly state: Float64Array;
  /** Each point's counts when the experiment began. */
  readonly atStart: Float64Array;

  /** Without a buffer, makes the process's board. */
  constructor(readonly buffer = Board.blank()) {
    // `visits` is written all the time, so it keeps off the cache lines of what is read as often.
    this.selected = new Int32Array(buffer, 0, 1);
    this.lock = new Int32Array(buffer, 4, 1);
    this.state = new Float64Array(buffer, 8, 15);
    this.visits = new Uint32Array(buffer, 256, CAPACITY);
    this.atStart = new Float64Array(buffer, 256 + 4 * CAPACITY, 4 * CAPACITY);
  }

  private static blank(): SharedArrayBuffer {
    const buffer = new SharedArrayBuffer(256 + (4 + 4 * 8) * CAPACITY);
    new Int32Array(buffer)[0] = NONE;
    return buffer;
  }
}

/** As they were before the profiler wrapped them for the program. */
export const plainAtomics = {
  add: Atomics.add,
  store: Atomics.store,
  compareExchange: Atomics.compareExchange,
};
