// Trace events from a program's log, under the names that a heap's have.
import { TraceFile } from '../../trace/trace-file.js';
import { CATEGORY, microseconds, naming, type Track } from '../../trace/trace-observer.js';
import type { ProgramCycle } from '../results/result.js';

/** The log does not say which thread paused, so pauses get a track whose id no thread can have. */
const PAST_ALL_THREAD_IDS = 2 ** 22;

export class ProgramTrace {
  private readonly file: TraceFile;
  private idsUsed = 0;

  constructor(path: string) {
    const launcher = { pid: process.pid, tid: process.pid };
    this.file = new TraceFile(path, naming('process', launcher, 'forkmark'));
  }

  addTrial(name: string, cycles: readonly ProgramCycle[]): void {
    for (const pid of new Set(cycles.map((cycle) => cycle.pid))) {
      this.file.add(naming('process', { pid, tid: pid }, name));
      this.file.add(naming('thread', { pid, tid: pid }, 'collector'));
      this.file.add(naming('thread', { pid, tid: PAST_ALL_THREAD_IDS + pid }, 'longest pauses'));
    }
    for (const cycle of cycles) this.addCycle(cycle);
    this.file.flush();
  }

  close(): void {
    this.file.close();
  }

  private addCycle(cycle: ProgramCycle): void {
    const { pid, number, startedAtMs, markedAtMs, endedAtMs, pauses, ...figures } = cycle;
    const { clonePid, fallback, trigger } = cycle;
    const own = { pid, tid: pid };
    const args = { heap: 1, cycle: number };
    const id = ++this.idsUsed;
    const span = { id: `0x${id.toString(16)}` };
    this.add('cycle', 'b', own, startedAtMs, { ...span, args: { ...args, ...figures } });
    for (const [atMs, ms] of pauses) {
      const track = { pid, tid: PAST_ALL_THREAD_IDS + pid };
      this.add('pause', 'X', track, atMs, { dur: microseconds(ms), args: { ...args, trigger } });
    }

    const capturedAtMs = startedAtMs + cycle.prepareMs;
    if (cycle.captureMs > 0) {
      this.add('capture', 'X', own, capturedAtMs, { dur: microseconds(cycle.captureMs), args });
    }
    const mark = { dur: microseconds(cycle.markMs), tdur: microseconds(cycle.markCpuMs) };
    if (cycle.inPlace || clonePid === null) {
      this.add('mark', 'X', own, markedAtMs - cycle.markMs, { ...mark, args });
    } else {
      const clone = { pid: clonePid, tid: clonePid };
      const atMs = capturedAtMs + cycle.captureMs;
      const mutator = { mutatorPid: pid, mutatorTid: pid };
      this.file.add(naming('process', clone, 'forkmark clone'));
      this.add('mark', 'X', clone, atMs, { ...mark, args: { ...args, ...mutator } });
      this.add('capture to mark', 's', own, capturedAtMs, { id });
      this.add('capture to mark', 'f', clone, atMs, { id, bp: 'e' });
    }
    if (fallback)
      this.add('fallback', 'i', own, markedAtMs, { s: 't', args: { ...args, ...fallback } });
    this.add('heap size', 'C', own, endedAtMs, { args: { heapBytes: cycle.heapBytes } });
    this.add('cycle', 'e', own, endedAtMs, { ...span, args: {} });
  }

  private add(name: string, ph: string, track: Track, atMs: number, fields: object): void {
    this.file.add({ name, cat: CATEGORY, ph, ...track, ts: microseconds(atMs), ...fields });
  }
}
