import { performance } from 'node:perf_hooks';
import { isMainThread, threadId } from 'node:worker_threads';
import { nativeSystem } from '../native/system.js';
import type { Cycle, Fallback } from './cycle.js';
import { monotonicOffsetMs } from './monotonic.js';
import type { CollectorObserver, ConcurrentMark, ObservedHeap, Step } from './observer.js';
import { TraceFile, type TraceRecord } from './trace-file.js';

export interface Track {
  readonly pid: number;
  readonly tid: number;
}

export const CATEGORY = 'forkmark';
const COUNTER_PERIOD_MS = 1;
const IDS_PER_THREAD = 2 ** 24;

export const microseconds = (ms: number): number => Math.round(ms * 1e6) / 1e3;

export function naming(what: 'process' | 'thread', track: Track, name: string): TraceRecord {
  return { name: `${what}_name`, cat: '__metadata', ph: 'M', ...track, ts: 0, args: { name } };
}

/** Turns what this thread's heaps do into trace events. */
export class TraceObserver implements CollectorObserver {
  readonly file: TraceFile;
  private readonly system = nativeSystem();
  private readonly mutator: Track = { pid: process.pid, tid: this.system.threadId() };
  private readonly offsetMs = monotonicOffsetMs();
  /** By heap id: the capture whose mark has not been seen yet. */
  private readonly captures = new Map<number, { cycle: number; atMs: number }>();
  private stepCpuNs: number | undefined;
  private countedAtMs = -Infinity;
  private idsUsed = 0;

  constructor(path: string, processName: string | undefined) {
    const thread = naming('thread', this.mutator, isMainThread ? 'main' : `Worker ${threadId}`);
    this.file = new TraceFile(path, thread);
    this.file.add(thread);
    if (processName !== undefined) this.file.add(naming('process', this.mutator, processName));
  }

  stepBegan(): void {
    this.stepCpuNs = this.system.threadCpuNs();
  }

  stepEnded(step: Step, heap: ObservedHeap, startedAtMs: number, endedAtMs: number): void {
    const cpuNs = this.system.threadCpuNs();
    const cycle = heap.cycleNumber;
    const beganCpuNs = this.stepCpuNs ?? cpuNs;
    const dur = microseconds(endedAtMs - startedAtMs);
    this.add(step, 'X', this.mutator, startedAtMs, {
      dur,
      tts: beganCpuNs / 1e3,
      // The CPU clock is read just outside the step.
      tdur: Math.min(dur, (cpuNs - beganCpuNs) / 1e3),
      args: { heap: heap.id, cycle },
    });
    if (step === 'capture') this.captures.set(heap.id, { cycle, atMs: startedAtMs });
    if (step === 'mark') this.flowFromCapture(heap, cycle, this.mutator, startedAtMs);
    if (endedAtMs - this.countedAtMs >= COUNTER_PERIOD_MS) this.count(heap, endedAtMs);
  }

  marked(
    heap: ObservedHeap,
    { cycle, pid, threads, startedAtMs, endedAtMs }: ConcurrentMark,
  ): void {
    threads.forEach(({ tid, cpuMs }, index) => {
      const track = { pid, tid };
      const leads = index === 0;
      if (leads && pid !== process.pid) this.file.add(naming('process', track, 'forkmark clone'));
      this.file.add(naming('thread', track, leads ? 'marker' : `marker ${index + 1}`));
      this.add('mark', 'X', track, startedAtMs, {
        dur: microseconds(endedAtMs - startedAtMs),
        tdur: microseconds(cpuMs),
        args: { heap: heap.id, cycle, mutatorPid: process.pid, mutatorTid: this.mutator.tid },
      });
      if (leads) this.flowFromCapture(heap, cycle, track, startedAtMs);
    });
  }

  fellBack(heap: ObservedHeap, { code, message }: Fallback): void {
    this.add('fallback', 'i', this.mutator, performance.now(), {
      s: 't',
      args: { heap: heap.id, cycle: heap.cycleNumber, code, message },
    });
  }

  cycleEnded(heap: ObservedHeap, cycle: Cycle): void {
    const id = `0x${this.nextId().toString(16)}`;
    const { number, startedAtMs, markedAtMs: _, endedAtMs, ...figures } = cycle;
    const args = { heap: heap.id, cycle: number, ...figures };
    this.add('cycle', 'b', this.mutator, startedAtMs, { id, args });
    this.add('cycle', 'e', this.mutator, endedAtMs, { id, args: {} });
    this.count(heap, endedAtMs);
    this.captures.delete(heap.id);
    // A terminated Worker or a killed process gets no later chance.
    this.file.flush();
  }

  /** Both ends are written together, so a mark that failed leaves no loose arrow. */
  private flowFromCapture(heap: ObservedHeap, cycle: number, to: Track, atMs: number): void {
    const capture = this.captures.get(heap.id);
    if (capture?.cycle !== cycle) return;
    this.captures.delete(heap.id);
    const id = this.nextId();
    this.add('capture to mark', 's', this.mutator, capture.atMs, { id });
    this.add('capture to mark', 'f', to, atMs, { id, bp: 'e' });
  }

  /** Viewers keep counters by process, so the id tells threads and heaps apart. */
  private count(heap: ObservedHeap, atMs: number): void {
    const { tid } = this.mutator;
    const faults = this.system.pageFaults();
    const { usedBytes } = heap;
    this.add('heap', 'C', this.mutator, atMs, { id: `${tid}.${heap.id}`, args: { usedBytes } });
    this.add('faults', 'C', this.mutator, atMs, { id: `${tid}`, args: { faults } });
    this.countedAtMs = atMs;
  }

  /** Distinct among all the threads that share the file, and exact as a double. */
  private nextId(): number {
    return (this.mutator.tid % 2 ** 29) * IDS_PER_THREAD + (this.idsUsed++ % IDS_PER_THREAD);
  }

  private add(name: string, ph: string, track: Track, atMs: number, fields: object): void {
    const ts = microseconds(atMs + this.offsetMs);
    this.file.add({ name, cat: CATEGORY, ph, pid: track.pid, tid: track.tid, ts, ...fields });
  }
}
