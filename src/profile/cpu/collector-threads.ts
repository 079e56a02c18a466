// The collector's threads and clones run no JavaScript, so they have CPU time and no stacks. It has
// two sources. A heap reports each finished mark exactly, on every OS. Linux's /proc also shows the
// rest (pagers, unfinished marks, clones that write heap snapshots), but only while they live.
import { readdirSync, readFileSync } from 'node:fs';
import { observers } from '../../measure/observer.js';

export interface CollectorThread {
  readonly name: string;
  /** The Node process that it worked for. */
  readonly ownerPid: number;
  readonly pid: number;
  readonly tid: number;
  readonly cpuUs: number;
}

const NAME_PREFIX = 'forkmark-';
const CLONE_NAME = 'forkmark-clone';
const MARKER_NAME = 'forkmark-mark';
const SCAN_PERIOD_MS = 20;
/** Scanning a large tree of processes may take one part in this many of a core. */
const SCAN_BUDGET = 25;

const keyOf = ({ pid, tid }: { pid: number; tid: number }): string => `${pid} ${tid}`;

/** Returns a function that gives the totals of the marks that this thread's heaps have reported. */
export function observeMarks(): () => CollectorThread[] {
  const totals = new Map<string, CollectorThread>();
  const ownerPid = process.pid;
  observers.add({
    marked(_heap, { pid, threads }) {
      const name = pid === ownerPid ? MARKER_NAME : CLONE_NAME;
      for (const { tid, cpuMs } of threads) {
        const key = keyOf({ pid, tid });
        const cpuUs = (totals.get(key)?.cpuUs ?? 0) + cpuMs * 1000;
        totals.set(key, { name, ownerPid, pid, tid, cpuUs });
      }
    },
  });
  return () => [...totals.values()];
}

/** Empty for whatever has ended meanwhile, and where there is no /proc. */
function unlessGone<Value>(read: () => Value, empty: Value): Value {
  try {
    return read();
  } catch {
    return empty;
  }
}

const readProc = (path: string): string =>
  unlessGone(() => readFileSync(`/proc/${path}`, 'utf8').trim(), '');

/** The collector's threads in a process and its descendants, with their CPU time so far. */
export function scanProcess(pid: number, parentPid = pid): CollectorThread[] {
  if (process.platform !== 'linux') return [];
  const isClone = readProc(`${pid}/comm`) === CLONE_NAME;
  const ownerPid = isClone ? parentPid : pid;
  return unlessGone(() => readdirSync(`/proc/${pid}/task`), []).flatMap((tid) => {
    const read = (file: string) => readProc(`${pid}/task/${tid}/${file}`);
    const name = isClone ? CLONE_NAME : read('comm');
    if (!name.startsWith(NAME_PREFIX)) {
      const children = read('children').match(/\d+/g) ?? [];
      return children.flatMap((child) => scanProcess(Number(child), pid));
    }
    const cpuUs = Number(read('schedstat').split(' ')[0]) / 1000;
    return [{ name, ownerPid, pid, tid: Number(tid), cpuUs }];
  });
}

/** Every sighting is a lower bound, so the largest for each thread counts. */
export class Sightings {
  readonly #threads = new Map<string, CollectorThread>();
  #timer: NodeJS.Timeout | undefined;

  get threads(): CollectorThread[] {
    return [...this.#threads.values()];
  }

  add(threads: readonly CollectorThread[]): void {
    for (const thread of threads) {
      const key = keyOf(thread);
      if (thread.cpuUs > (this.#threads.get(key)?.cpuUs ?? 0)) this.#threads.set(key, thread);
    }
  }

  watch(pid: number): void {
    const before = process.cpuUsage();
    this.add(scanProcess(pid));
    const { user, system } = process.cpuUsage(before);
    const delayMs = Math.max(SCAN_PERIOD_MS, ((user + system) / 1000) * SCAN_BUDGET);
    this.#timer = setTimeout(() => this.watch(pid), delayMs);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
