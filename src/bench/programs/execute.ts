// Runs a program once on a collector, and watches it from outside.
import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { join } from 'node:path';
import { describe } from '../../base/describe.js';
import { ForkmarkError, InvalidArgumentError } from '../../base/errors.js';
import { processUsage, residentMemory } from '../../process/proc.js';
import { type Ending, runToEnd } from '../../process/program.js';
import { type MemorySample, MemorySeries } from '../statistics/memory-series.js';
import { largest } from '../statistics/statistics.js';
import { environmentFor, type ProgramCollector } from './environment.js';
import { ProgramLog } from './log.js';

export interface ExecuteOptions extends Pick<SpawnOptions, 'stdio' | 'detached'> {
  readonly collector: ProgramCollector;
  /** The log goes into this temporary folder. */
  readonly folder: string;
  /** These replace inherited variables, and an undefined one is removed. */
  readonly variables?: NodeJS.ProcessEnv;
  readonly onStart: (child: ChildProcess, pid: number, log: ProgramLog) => void;
}

export interface Execution extends Ending {
  readonly command: readonly string[];
  readonly collector: ProgramCollector;
  readonly log: ProgramLog;
  /** The start is on the log's clock. */
  readonly startedAtMs: number;
  readonly elapsedMs: number;
  readonly cpuMs: number;
  readonly faults: number;
  /** Memory is that of the largest process that loaded the library, without its clone. */
  readonly memory: readonly MemorySample[];
  readonly peakResidentBytes: number;
}

/** Each sample wakes this process, which may take a core from the program for a moment. */
const SAMPLE_MS = 50;

/** Reads the clock of the log's instants. */
export const nowMs = () => Number(process.hrtime.bigint()) / 1e6;

export function checkCommand([program]: readonly string[]): void {
  if (!program) throw new InvalidArgumentError('Name a program to run, as in `-- guile job.scm`.');
}

/** Samples memory, since the log has a peak only for a process that exits normally. */
function watchMemory(log: ProgramLog) {
  let peakBytes = 0;
  let bytes = 0;
  const series = new MemorySeries(() => bytes);
  return {
    series,
    peakBytes: () => Math.max(peakBytes, log.peakResidentBytes),
    look(atMs: number): void {
      log.read();
      const readings = [...log.running].flatMap((pid) => {
        const reading = residentMemory(pid);
        if (reading === null) log.running.delete(pid);
        return reading ?? [];
      });
      bytes = largest(readings.map((reading) => reading.bytes));
      peakBytes = largest([peakBytes, ...readings.map((reading) => reading.peakBytes)]);
      if (readings.length > 0) series.sampleIfDue(atMs);
    },
  };
}

export async function execute(
  command: readonly string[],
  { collector, folder, variables, onStart, ...spawning }: ExecuteOptions,
): Promise<Execution> {
  const log = new ProgramLog(join(folder, 'log'), process.env.FORKMARK_LOG);
  const env = environmentFor(collector, log.path, true, variables);
  const memory = watchMemory(log);
  const before = processUsage();
  const startedAtMs = nowMs();
  const look = () => memory.look(nowMs() - startedAtMs);
  const timer = setInterval(look, SAMPLE_MS);
  try {
    const { status, signal } = await runToEnd(command, { ...spawning, env }, (child, pid) =>
      onStart(child, pid, log),
    );
    const elapsedMs = nowMs() - startedAtMs;
    const after = processUsage();
    look();
    return {
      command,
      collector,
      status,
      signal,
      log,
      startedAtMs,
      elapsedMs,
      cpuMs: after.reapedCpuMs - before.reapedCpuMs,
      faults: after.reapedFaults - before.reapedFaults,
      memory: memory.series.samples(),
      peakResidentBytes: memory.peakBytes(),
    };
  } finally {
    clearInterval(timer);
    log.close();
  }
}

export const describeEnding = ({ status, signal }: Ending): string =>
  signal === null ? `exited with status ${status}` : `was killed by ${signal}`;

export const WHY_NOT_LOADED =
  'It does not use the Boehm collector, has it linked statically, or is set-id; or a wrapper ' +
  'resets LD_PRELOAD. `ldd` shows what a program loads';

/** Throws unless the program ran on the collector that was asked for, and on no other. */
export function checkLoaded(execution: Execution): void {
  const { command, collector, log } = execution;
  const other = [...log.collectors].find((name) => name !== collector);
  if (log.collectors.size > 0 && other === undefined) return;
  const problem =
    other === undefined
      ? `never loaded libgc.so.1 for ${collector}, and ${describeEnding(execution)}. ${WHY_NOT_LOADED}`
      : `ran on ${describe(other)}, not only on ${collector}: it changes its own environment`;
  throw new ForkmarkError('ERR_LIBRARY_NOT_LOADED', `${describe(command[0])} ${problem}.`);
}
