// Runs first in every thread of a profiled program.
import { subscribe } from 'node:diagnostics_channel';
import { basename } from 'node:path';
import { threadId } from 'node:worker_threads';
import { messageOf } from '../../base/errors.js';
import { nativeSystem } from '../../native/system.js';
import type { ThreadId } from '../../process/folder.js';
import { joinLaunch, TIMED_RUN } from '../../process/thread.js';
import { nowUs, type SamplingSettings, startSampling } from './sampler.js';
import { processCpuUs, type Sighting, Sightings, scanProcess, seenNow } from './sightings.js';

export type ThreadReport = ReturnType<ReturnType<typeof profileThread>>;
export type Report = ThreadReport | (ThreadId & { readonly failure: string });

/** Returns the function that stops. Its report has a `start` if what came before was a set-up. */
function profileThread(settings: SamplingSettings) {
  const [script, { pid }] = [basename(process.argv[1] ?? 'node'), process];
  const marks = new Sightings();
  marks.observeMarks();
  const sampler = startSampling(settings);
  const system = nativeSystem();
  const tid = system.threadId();
  const look = (): Sighting[] => {
    const seen = [...marks.values(), ...scanProcess(pid)];
    const own = { ...seenNow(pid), name: script };
    seen.push({ ...own, kind: 'sampled', tid, cpuUs: system.threadCpuNs() / 1000 });
    if (threadId === 0) seen.push({ ...own, kind: 'node', tid: 0, cpuUs: processCpuUs() });
    return seen;
  };
  let start: Sighting[] | undefined;
  subscribe(TIMED_RUN, () => {
    start = look();
    sampler.restart();
  });
  return () => {
    // The profiler's threads are seen while they live, and the time of the look is cut off.
    const [stopUs, end] = [nowUs(), look()];
    return { ...sampler.stop(stopUs), pid, tid, threadId, script, start, end };
  };
}

const thread = joinLaunch<SamplingSettings, Report>(__filename);
try {
  thread?.reportAtEnd(profileThread(thread.settings));
} catch (thrown) {
  thread?.report({ pid: process.pid, threadId, failure: messageOf(thrown) });
}
