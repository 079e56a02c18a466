// Puts the reports of all threads into one call tree: process (if there are several), thread, stack.
import { cached } from '../../base/cached.js';
import { type Call, CallTree, type Frame, heading } from './call-tree.js';
import { chargeCpuTime } from './charge.js';
import type { ThreadReport } from './preload.js';
import type { SamplingSettings } from './sampler.js';
import type { Sighting } from './sightings.js';

export type CpuProfile = ReturnType<typeof buildProfile>;
/** CPU time that has no stacks. */
export type Unsampled = Omit<Sighting, 'kind' | 'atUs'>;
export type Relocate = (frame: Frame, mapLink: string | undefined) => Frame;

export const threadName = (threadId: number): string =>
  threadId === 0 ? 'main thread' : `Worker ${threadId}`;

/** A thread's samples that count, as the ids of V8's nodes, with their weights. */
function weighSamples({ stacks, log }: ThreadReport, settings: SamplingSettings) {
  const { startTime, endTime, samples = [], timeDeltas = [] } = stacks;
  // V8 may record a sample a little late. What lies outside the log is the profiler's own work.
  const [startUs] = log.timesUs;
  let clockUs = startTime;
  const timed = samples
    .map((id, index) => {
      clockUs += timeDeltas[index];
      return { id, atUs: clockUs };
    })
    .filter(({ atUs }) => atUs >= startUs && atUs <= endTime)
    .sort((a, b) => a.atUs - b.atUs);
  const timesUs = timed.map(({ atUs }) => atUs);
  const weights = settings.idle
    ? { weightsUs: timesUs.map((atUs, i) => atUs - (timesUs[i - 1] ?? startUs)), unseenUs: 0 }
    : chargeCpuTime(timesUs, log, settings);
  return { ids: timed.map(({ id }) => id), ...weights };
}

export function buildProfile(
  { title, settings }: { title: string; settings: SamplingSettings },
  reports: readonly ThreadReport[],
  others: readonly Unsampled[],
  relocate: Relocate = (frame) => frame,
) {
  const tree = new CallTree();
  /** The frames that stand for threads, each with those that it adds up. */
  const tracks = new Map<Call, { pid: number; tid: number }[]>();
  const scripts = new Map(reports.map((report) => [report.pid, 'node']));
  for (const { pid, threadId, script } of reports) if (threadId === 0) scripts.set(pid, script);

  function trackOf({ ownerPid, name, pid, tid }: Omit<Unsampled, 'cpuUs'>): Call {
    const script = scripts.size > 1 && scripts.get(ownerPid);
    const owner = script
      ? tree.child(tree.root, heading(`${script} (pid ${ownerPid})`))
      : tree.root;
    const call = tree.child(owner, heading(name));
    if (!tracks.get(call)?.push({ pid, tid })) tracks.set(call, [{ pid, tid }]);
    return call;
  }

  for (const report of reports.toSorted((a, b) => a.pid - b.pid || a.threadId - b.threadId)) {
    const track = trackOf({ ...report, ownerPid: report.pid, name: threadName(report.threadId) });
    const { nodes } = report.stacks;
    const frames = new Map(nodes.map((node) => [node.id, node.callFrame]));
    const parents = new Map(nodes.flatMap(({ id, children = [] }) => children.map((c) => [c, id])));
    const callOf = cached((id: number): Call => {
      const [frame, parentId] = [frames.get(id), parents.get(id)];
      if (frame === undefined || parentId === undefined) return track;
      // To V8 a thread is idle whenever it is in libuv, even if it is working there.
      const isLoop = !settings.idle && frame.functionName === '(idle)';
      const link = report.mapLinks.get(frame.scriptId);
      return tree.child(callOf(parentId), isLoop ? heading('(event loop)') : relocate(frame, link));
    });
    const { ids, weightsUs, unseenUs } = weighSamples(report, settings);
    for (const [i, id] of ids.entries())
      if (weightsUs[i] > 0) tree.charge(callOf(id), weightsUs[i]);
    if (unseenUs > 0) tree.charge(tree.child(track, heading('(between samples)')), unseenUs);
  }
  for (const other of others) tree.charge(trackOf(other), other.cpuUs);
  return { title, settings, tree, tracks };
}
