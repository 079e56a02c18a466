import type { Findings, RunSettings } from '../protocol.js';
import type { Board, DelayLedger } from './delay-ledger.js';

export interface Clock extends Record<'nowNs' | 'cpuNs', () => number> {
  pause(ns: number): void;
  /** The time for which this thread's event loop has slept. */
  idleNs(): number;
}

export interface ProfilerContext {
  readonly ledger: DelayLedger;
  readonly board: Board;
  readonly clock: Clock;
  readonly settings: RunSettings;
  report(report: Partial<Findings>): void;
}
