// The CPU time of whole threads and processes. A heap reports each finished mark exactly, on every OS.
// Linux's /proc shows the rest (pagers, clones, processes without the profiler), while they live.
import type { ChildProcess } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { orElse } from '../../base/errors.js';
import { processUsage, readProc } from '../../process/proc.js';
import { observers } from '../../trace/observer.js';
import { nowUs } from './sampler.js';

/** A thread or a process, and its CPU time so far. */
export interface Sighting {
  /** A `sampled` thread and a `node` process read their own clocks. */
  readonly kind: 'sampled' | 'collector' | 'profiler' | 'node' | 'process';
  readonly name: string;
  /** The Node process that it works for. */
  readonly ownerPid: number;
  readonly pid: number;
  readonly tid: number;
  readonly cpuUs: number;
  readonly atUs: number;
}

const CLONE_NAME = 'forkmark-clone';
const PROFILER_NAME = 'v8:ProfEvntProc';
const SHORTEST_PERIOD_MS = 20;
const LONGEST_PERIOD_MS = 250;
/** Scanning a large tree of processes may take one part in this many of a core. */
const SCAN_BUDGET = 25;

const keyOf = ({ kind, pid, tid }: Sighting): string => `${kind} ${pid} ${tid}`;

export const seenNow = (pid: number, ownerPid = pid) => ({ pid, ownerPid, atUs: nowUs() });

export function processCpuUs(): number {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** A process and its descendants, with their collectors' and profilers' threads. */
export function scanProcess(pid: number, parentPid = pid): Sighting[] {
  const program = readProc(`${pid}/comm`);
  const seen = seenNow(pid, program === CLONE_NAME ? parentPid : pid);
  const threads = orElse([], () => readdirSync(`/proc/${pid}/task`)).flatMap((tid): Sighting[] => {
    const read = (file: string) => readProc(`${pid}/task/${tid}/${file}`);
    const name = program === CLONE_NAME ? CLONE_NAME : read('comm');
    const kind = name === PROFILER_NAME ? 'profiler' : 'collector';
    if (kind === 'collector' && !name.startsWith('forkmark-')) {
      return (read('children').match(/\d+/g) ?? []).flatMap((id) => scanProcess(Number(id), pid));
    }
    const cpuUs = Number(read('schedstat').split(' ')[0]) / 1000;
    return [{ ...seen, kind, name, tid: Number(tid), cpuUs }];
  });
  const { cpuMs, isFork } = processUsage(pid);
  // A fork, such as a clone with no name of its own, is no program that escaped the profiler.
  if (isFork) return threads;
  return [...threads, { ...seen, kind: 'process', name: program, tid: pid, cpuUs: 1000 * cpuMs }];
}

/** Every sighting is a lower bound, so the largest for each thread counts. */
export class Sightings extends Map<string, Sighting> {
  cpuUsOf(sighting: Sighting): number {
    return this.get(keyOf(sighting))?.cpuUs ?? 0;
  }

  add(sightings: readonly Sighting[]): this {
    for (const each of sightings) if (each.cpuUs > this.cpuUsOf(each)) this.set(keyOf(each), each);
    return this;
  }

  /** Adds up the marks that this thread's heaps report. */
  observeMarks(): void {
    observers.add({
      marked: (_heap, { pid, threads }) => {
        const name = pid === process.pid ? 'forkmark-mark' : CLONE_NAME;
        const seen = seenNow(pid, process.pid);
        for (const { tid, cpuMs } of threads) {
          const mark: Sighting = { ...seen, kind: 'collector', name, tid, cpuUs: 0 };
          this.add([{ ...mark, cpuUs: this.cpuUsOf(mark) + 1000 * cpuMs }]);
        }
      },
    });
  }

  async watch(program: ChildProcess): Promise<void> {
    while (program.pid && program.exitCode === null && program.signalCode === null) {
      const beforeUs = processCpuUs();
      this.add(scanProcess(program.pid));
      const scanMs = (processCpuUs() - beforeUs) / 1000;
      const delayMs = Math.max(SHORTEST_PERIOD_MS, scanMs * SCAN_BUDGET);
      await setTimeout(Math.min(delayMs, LONGEST_PERIOD_MS), null, { ref: false });
    }
  }
}
