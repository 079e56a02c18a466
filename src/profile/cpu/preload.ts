// Runs first in every thread of a profiled program.
import { subscribe } from 'node:diagnostics_channel';
import { basename } from 'node:path';
import { threadId } from 'node:worker_threads';
import { messageOf } from '../../base/errors.js';
import { nativeSystem } from '../../native/system.js';
import type { ThreadId } from '../launch/folder.js';
import { joinLaunch, TIMED_RUN } from '../launch/thread.js';
import { type Sighting, Sightings, scanProcess } from './other-threads.js';
import { nowUs, type Sampled, type SamplingSettings, startSampling } from './sampler.js';

/** The CPU time that had been used by an instant. */
interface Usage {
  readonly atUs: number;
  readonly threadUs: number;
  readonly processUs: number;
  readonly others: Sighting[];
}

export interface ThreadReport extends Sampled, ThreadId {
  readonly tid: number;
  readonly script: string;
  /** Set if what came before was a workload's set-up. */
  readonly start?: Usage;
  readonly end: Usage;
}

export type Report = ThreadReport | (ThreadId & { readonly failure: string });

function profileThread({ settings, report, onEnd }: NonNullable<typeof thread>): void {
  const script = basename(process.argv[1] ?? 'node');
  const marks = new Sightings().observeMarks();
  const stop = startSampling(settings);
  const { threadId: osThreadId, threadCpuNs } = nativeSystem();
  const usage = (): Usage => {
    const others = [...marks.since(), ...scanProcess(process.pid)];
    const { user, system } = process.cpuUsage();
    return { atUs: nowUs(), threadUs: threadCpuNs() / 1000, processUs: user + system, others };
  };
  let start: Usage | undefined;
  subscribe(TIMED_RUN, () => {
    start = usage();
  });
  onEnd(() => {
    // The profiler's threads are seen while they live, and the time of the look is cut off.
    const [stopUs, end] = [nowUs(), usage()];
    const sampled = stop(start?.atUs, stopUs);
    report({ ...sampled, pid: process.pid, tid: osThreadId(), threadId, script, start, end });
  });
}

const thread = joinLaunch<SamplingSettings, Report>(__filename);
try {
  if (thread) profileThread(thread);
} catch (thrown) {
  thread?.report({ pid: process.pid, threadId, failure: messageOf(thrown) });
}
