import { nativeSystem } from '../../native/system.js';
import { MemorySeries } from '../statistics/memory-series.js';
import { TimelineRecorder } from '../statistics/timeline.js';
import { Recorder } from './recorder.js';

export interface LoopOptions {
  /** One operation and the safepoint after it. */
  readonly step: () => void;
  readonly rate: number | null;
  readonly memoryBytes: () => number;
  readonly heartbeatMs: number;
  readonly onHeartbeat: (operations: number) => void;
}

/** Runs operations against the clock, which starts when it is made, and samples between slices. */
export class OperationLoop {
  readonly timeline = new TimelineRecorder();
  readonly memory: MemorySeries;
  readonly recorder: Recorder;
  readonly startedAtMs: number;
  private readonly system = nativeSystem();
  private heartbeats = 0;

  constructor(readonly options: LoopOptions) {
    this.memory = new MemorySeries(options.memoryBytes);
    this.memory.sample(0);
    this.recorder = new Recorder(options.rate);
    this.startedAtMs = performance.now();
  }

  /** Goes on until `operations` have been done in all. */
  runTo(operations: number): void {
    while (this.recorder.operations < operations) {
      this.recorder.runSlice(this.options.step, operations);
      this.sample();
    }
  }

  private sample(): void {
    const { elapsedMs, operations } = this.recorder;
    this.timeline.add(elapsedMs, operations, this.system.pageFaults());
    this.memory.sampleIfDue(elapsedMs);
    const heartbeats = Math.floor(elapsedMs / this.options.heartbeatMs);
    if (heartbeats > this.heartbeats) this.options.onHeartbeat(operations);
    this.heartbeats = heartbeats;
  }
}
