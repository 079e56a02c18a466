// The state that a process's threads share: a native ledger (see native/profile/delay_ledger.h for the
// arithmetic), and a board in shared memory for what must be cheap to read.
import { loadAddon } from '../../../native/addon.js';

export interface Account {
  /** DelayLedger the time up to now, notes which candidate runs from now on, and returns what is owed. */
  advance(nowNs: number, running: number): number;
  add(ns: number): void;
}

export type NameList = 'candidates' | 'throughput points' | 'latency points';

/** So far. `inFlightNs` is virtual time, summed over the requests. */
type Requests = Record<'arrivals' | 'departures' | 'inFlightNs', number>;

export interface DelayLedger {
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
  openCausalBooks(scope: 'process' | 'private'): DelayLedger;
  /** It may return late, and returns early from a long pause. */
  causalPause(ns: number): void;
}

export const nativeCausal = (): NativeCausal => loadAddon<NativeCausal>();

export const NONE = -1;
/** Of each list of names. */
export const CAPACITY = 256;
/** What is written all the time keeps this far from what is read as often. */
const CACHE_LINE_BYTES = 128;

const shared = (bytes: number) => new SharedArrayBuffer(bytes);

export type Board = ReturnType<typeof createBoard>;

export const createBoard = () => ({
  /** The id of the candidate that is being sped up. */
  selected: new Int32Array(shared(4)).fill(NONE),
  /** Held to change `state` and `requests`. */
  lock: new Int32Array(shared(4)),
  /** The scheduler's variables. */
  state: new Float64Array(shared(CACHE_LINE_BYTES)),
  /** By throughput point, since the stage began. */
  visits: new Uint32Array(shared(CACHE_LINE_BYTES + 4 * CAPACITY), CACHE_LINE_BYTES),
  /** By latency point, its three counts when the stage began. */
  requests: new Float64Array(shared(3 * 8 * CAPACITY)),
});

/** As they were before the profiler wrapped them for the program. */
export const plainAtomics = { add: Atomics.add, exchange: Atomics.exchange };
