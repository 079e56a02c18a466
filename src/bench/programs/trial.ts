// Turns a program's execution into a trial of the result format.

import { commandLine } from '../../formats/command-line.js';
import { cellOf } from '../results/cell.js';
import type { Cell, Trial, TrialIdentity } from '../results/result.js';
import { inheritedVariables } from '../results/variables.js';
import { largest, sum } from '../statistics/statistics.js';
import type { ProgramCollector } from './environment.js';
import type { Execution } from './execute.js';
import type { ProgramLog } from './log.js';

export function cellOfProgram(
  command: readonly string[],
  environment = inheritedVariables('program'),
): Cell {
  const markThreads = Number.parseInt(environment.GC_MARKERS, 10) || 1;
  const unsized = { parameters: {}, liveBytes: 0, heapFactor: null, rate: null, rateShare: null };
  return { workload: commandLine(command), ...unsized, markThreads, verify: false, environment };
}

export function identify(cell: Cell, collector: ProgramCollector, round: number): TrialIdentity {
  return {
    ...cellOf(cell),
    collector,
    label: collector,
    layout: null,
    policy: null,
    variant: null,
    collectorParameters: {},
    round,
    seed: null,
  };
}

/** Warns where an execution's figures are partial. */
export function warningsAbout({ log, collector }: Execution): string[] {
  return [
    log.damagedLines > 0 && `The log of ${collector} has damaged lines, so cycles may be missing.`,
    new Set(log.cycles.map(({ pid }) => pid)).size > 1 &&
      'Several processes collected. Peak memory is that of the largest, with its clone.',
    log.cycles.some(({ incremental }) => incremental) &&
      'Boehm ran in its incremental mode, where only the stops of the world are timed, and not the work between them.',
    log.cycles.some(({ trigger }) => trigger === 'stress') &&
      `FORKMARK_STRESS made ${collector} collect far more often than it would.`,
  ].flatMap((warning) => warning || []);
}

/** `checksum` is empty where the output was not compared. The pauses are those of `counted`. */
export function trialOf(
  execution: Execution,
  round: number,
  checksum: string,
  counted: Pick<ProgramLog, 'cycles' | 'otherPauses'> = execution.log,
): Trial {
  const { command, collector, status, signal, elapsedMs: ms } = execution;
  const cycles = counted.cycles.toSorted((a, b) => a.endedAtMs - b.endedAtMs);
  const explicit = cycles.filter(({ trigger }) => trigger === 'explicit');
  const automatic = [
    ...cycles.filter(({ trigger }) => trigger !== 'explicit'),
    ...counted.otherPauses,
  ];
  return {
    ...identify(cellOfProgram(command), collector, round),
    program: {
      command,
      status,
      signal,
      longestExplicitPauseMs:
        explicit.length === 0 ? null : largest(explicit.map((each) => each.longestPauseMs)),
      totalExplicitPauseMs: sum(explicit.map((each) => each.totalPauseMs)),
    },
    checksum,
    startedAtMs: execution.startedAtMs,
    elapsedMs: ms,
    longestPauseMs: largest(automatic.map((each) => each.longestPauseMs)),
    totalPauseMs: sum(automatic.map((each) => each.totalPauseMs)),
    peakMemoryBytes: largest([
      execution.peakResidentBytes,
      ...execution.log.cycles.map((cycle) => cycle.peakMemoryBytes),
    ]),
    cpuMs: execution.cpuMs,
    faults: execution.faults,
    cycles,
    memory: execution.memory,
    // The format requires these two, so the whole run stands for one operation.
    opsPerSecond: 1000 / ms,
    latency: { p50Ms: ms, p99Ms: ms, p999Ms: ms, maxMs: ms, percentiles: [] },
    limitBytes: null,
    warmUpOperations: null,
    operations: null,
    undisturbedOpsPerSecond: null,
    lostMsPerCycle: null,
    underLoad: null,
    collectorNote: null,
    lateOperations: null,
    worstWindows: [],
    v8Collections: null,
    noiseFloorMs: null,
    timeline: null,
  };
}
