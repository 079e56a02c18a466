// Runs first in every thread of a profiled program.
import { basename } from 'node:path';
import { isMainThread, threadId } from 'node:worker_threads';
import { messageOf } from '../../base/errors.js';
import { nativeSystem } from '../../native/system.js';
import { joinLaunch, type LaunchedThread } from '../launch/thread.js';
import { type CollectorThread, observeMarks, scanProcess } from './collector-threads.js';
import { type Sampled, type SamplingSettings, startSampling } from './sampler.js';

export interface ThreadReport extends Sampled {
  readonly pid: number;
  readonly tid: number;
  /** Node's number for the thread: 0 is the main thread. */
  readonly threadId: number;
  readonly script: string;
  readonly collectorThreads: CollectorThread[];
}

export interface FailureReport {
  readonly pid: number;
  readonly threadId: number;
  readonly failure: string;
}

function profileThread(thread: LaunchedThread<SamplingSettings, ThreadReport>): void {
  const script = basename(process.argv[1] ?? 'node');
  const marks = observeMarks();
  const stop = startSampling(thread.settings);
  const tid = nativeSystem().threadId();
  thread.onEnd(() => {
    const sampled = stop();
    const collectorThreads = [...marks(), ...(isMainThread ? scanProcess(process.pid) : [])];
    thread.report({ ...sampled, pid: process.pid, tid, threadId, script, collectorThreads });
  });
}

const thread = joinLaunch<SamplingSettings, ThreadReport | FailureReport>(__filename);
try {
  if (thread) profileThread(thread);
} catch (thrown) {
  thread?.report({ pid: process.pid, threadId, failure: messageOf(thrown) });
}
