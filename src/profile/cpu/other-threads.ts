// CPU time that has no JavaScript stacks. A heap reports each finished mark exactly, on every OS.
// Linux's /proc shows the rest (pagers, clones, processes without the profiler), while they live.
import { readdirSync, readFileSync } from 'node:fs';
import { observers } from '../../measure/observer.js';
import { orElse } from '../launch/folder.js';
import { nowUs } from './sampler.js';

/** A thread or a whole process, and its CPU time so far. */
export interface Sighting {
  readonly kind: 'collector' | 'profiler' | 'process';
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
/** /proc counts in hundredths of a second, whatever the kernel's own tick. */
const TICK_US = 10_000;
/** PF_FORKNOEXEC, among a process's flags. */
const FORKED_ONLY = 0x40;

const keyOf = ({ kind, pid, tid }: Sighting): string => `${kind} ${pid} ${tid}`;
const readProc = (path: string) => orElse('', () => readFileSync(`/proc/${path}`, 'utf8').trim());

/** The CPU time of a process, and that of all the descendants that it has reaped. 0 off Linux. */
export function processCpu(pid: number) {
  const fields = readProc(`${pid}/stat`).replace(/.*\)/s, '').split(' ').map(Number);
  const [user = 0, system = 0, reapedUser = 0, reapedSystem = 0] = fields.slice(12);
  const [ownUs, reapedUs] = [TICK_US * (user + system), TICK_US * (reapedUser + reapedSystem)];
  return { ownUs, reapedUs, isFork: (fields[7] & FORKED_ONLY) !== 0 };
}

/** A process and its descendants, with their collectors' and profilers' threads. */
export function scanProcess(pid: number, parentPid = pid): Sighting[] {
  const [program, atUs] = [readProc(`${pid}/comm`), nowUs()];
  const isClone = program === CLONE_NAME;
  const common = { ownerPid: isClone ? parentPid : pid, pid, atUs };
  const threads = orElse([], () => readdirSync(`/proc/${pid}/task`)).flatMap((tid): Sighting[] => {
    const read = (file: string) => readProc(`${pid}/task/${tid}/${file}`);
    const name = isClone ? CLONE_NAME : read('comm');
    const kind = name === PROFILER_NAME ? 'profiler' : 'collector';
    if (kind === 'collector' && !name.startsWith('forkmark-')) {
      return (read('children').match(/\d+/g) ?? []).flatMap((id) => scanProcess(Number(id), pid));
    }
    const cpuUs = Number(read('schedstat').split(' ')[0]) / 1000;
    return [{ ...common, kind, name, tid: Number(tid), cpuUs }];
  });
  const { ownUs, isFork } = processCpu(pid);
  // A fork, such as a clone with no name of its own, is no program that escaped the profiler.
  if (isFork) return threads;
  return [...threads, { ...common, kind: 'process', name: program, tid: pid, cpuUs: ownUs }];
}

/** Every sighting is a lower bound, so the largest for each thread counts. */
export class Sightings {
  private readonly largest = new Map<string, Sighting>();
  private timer: NodeJS.Timeout | undefined;

  add(sightings: readonly Sighting[]): this {
    for (const each of sightings) {
      if (each.cpuUs > this.cpuUsOf(each)) this.largest.set(keyOf(each), each);
    }
    return this;
  }

  /** What came after `startUs`, given what had been seen by then. */
  since(startUs = 0, earlier: readonly Sighting[] = []): Sighting[] {
    const before = new Sightings().add(earlier);
    return [...this.largest.values()]
      .map((each) => ({ ...each, cpuUs: each.cpuUs - before.cpuUsOf(each) }))
      .filter(({ atUs, cpuUs }) => atUs >= startUs && cpuUs > 0);
  }

  /** Adds up the marks that this thread's heaps report. */
  observeMarks(): this {
    const ownerPid = process.pid;
    observers.add({
      marked: (_heap, { pid, threads }) => {
        const name = pid === ownerPid ? 'forkmark-mark' : CLONE_NAME;
        for (const { tid, cpuMs } of threads) {
          const seen = {
            kind: 'collector',
            name,
            ownerPid,
            pid,
            tid,
            cpuUs: 0,
            atUs: nowUs(),
          } as const;
          this.add([{ ...seen, cpuUs: this.cpuUsOf(seen) + 1000 * cpuMs }]);
        }
      },
    });
    return this;
  }

  watch(pid: number): void {
    const before = process.cpuUsage();
    this.add(scanProcess(pid));
    const { user, system } = process.cpuUsage(before);
    const delayMs = Math.max(SHORTEST_PERIOD_MS, ((user + system) / 1000) * SCAN_BUDGET);
    this.timer = setTimeout(() => this.watch(pid), Math.min(delayMs, LONGEST_PERIOD_MS));
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private cpuUsOf(sighting: Sighting): number {
    return this.largest.get(keyOf(sighting))?.cpuUs ?? 0;
  }
}
