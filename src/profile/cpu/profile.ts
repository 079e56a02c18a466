// Puts the reports of all threads into one call tree: process (if there are several), thread, stack.
import type { Profiler } from 'node:inspector';
import { type Call, CallTree, heading } from './call-tree.js';
import { chargeCpuTime, chargeElapsedTime } from './charge.js';
import type { CollectorThread } from './collector-threads.js';
import type { ThreadReport } from './preload.js';
import type { SamplingSettings } from './sampler.js';

/** A JavaScript thread, or all of a process's collector threads or clones that share a name. */
export interface Track {
  readonly call: Call;
  readonly pids: readonly number[];
  readonly tids: readonly number[];
}

export interface CpuProfile {
  readonly command: readonly string[];
  readonly settings: SamplingSettings;
  readonly tree: CallTree;
  readonly tracks: readonly Track[];
}

export const threadName = (threadId: number): string =>
  threadId === 0 ? 'main thread' : `Worker ${threadId}`;

/** V8 may record a sample a little late. */
function samplesInOrder({ startTime, samples = [], timeDeltas = [] }: Profiler.Profile) {
  let timeUs = startTime;
  const timed = samples.map((nodeId, index) => {
    timeUs += timeDeltas[index];
    return { nodeId, timeUs };
  });
  return timed.sort((a, b) => a.timeUs - b.timeUs);
}

/** Returns a function that finds or makes the call for one of V8's nodes. */
function grafter({ nodes }: Profiler.Profile, base: Call, idle: boolean): (id: number) => Call {
  const frames = new Map(nodes.map((node) => [node.id, node.callFrame]));
  const parents = new Map(nodes.flatMap(({ id, children = [] }) => children.map((c) => [c, id])));
  const calls = new Map<number, Call>();
  return function callOf(id): Call {
    const [frame, parentId] = [frames.get(id), parents.get(id)];
    if (frame === undefined || parentId === undefined) return base;
    // To V8 a thread is idle whenever it is in libuv, even if it is working there.
    const inLibuv = !idle && frame.functionName === '(idle)';
    const call = calls.get(id) ?? callOf(parentId).child(inLibuv ? heading('(event loop)') : frame);
    calls.set(id, call);
    return call;
  };
}

function addThread(tree: CallTree, base: Call, report: ThreadReport, settings: SamplingSettings) {
  // What comes before the log is the profiler's own start.
  const startUs = report.log.timesUs[0];
  const samples = samplesInOrder(report.stacks).filter(({ timeUs }) => timeUs >= startUs);
  const timesUs = samples.map((sample) => sample.timeUs);
  const { weightsUs, unseenUs } = settings.idle
    ? chargeElapsedTime(timesUs, startUs)
    : chargeCpuTime(timesUs, report.log, settings);
  const callOf = grafter(report.stacks, base, settings.idle);
  for (const [index, { nodeId }] of samples.entries()) {
    if (weightsUs[index] > 0) tree.charge(callOf(nodeId), weightsUs[index]);
  }
  if (unseenUs > 0) tree.charge(base.child(heading('(between samples)')), unseenUs);
}

export function buildProfile(
  command: readonly string[],
  settings: SamplingSettings,
  reports: readonly ThreadReport[],
  collectorThreads: readonly CollectorThread[],
): CpuProfile {
  const tree = new CallTree();
  const scripts = new Map(reports.map((report) => [report.pid, 'node']));
  for (const { pid, threadId, script } of reports) if (threadId === 0) scripts.set(pid, script);
  const members = new Map<Call, { pid: number; tid: number }[]>();
  const enter = (ownerPid: number, name: string, { pid, tid }: { pid: number; tid: number }) => {
    const processName = `${scripts.get(ownerPid) ?? 'node'} (pid ${ownerPid})`;
    const owner = scripts.size > 1 ? tree.root.child(heading(processName)) : tree.root;
    const call = owner.child(heading(name));
    if (!members.has(call)) members.set(call, []);
    members.get(call)?.push({ pid, tid });
    return call;
  };

  for (const report of reports.toSorted((a, b) => a.pid - b.pid || a.threadId - b.threadId)) {
    addThread(tree, enter(report.pid, threadName(report.threadId), report), report, settings);
  }
  for (const thread of collectorThreads.toSorted((a, b) => a.name.localeCompare(b.name))) {
    tree.charge(enter(thread.ownerPid, thread.name, thread), thread.cpuUs);
  }
  const tracks = [...members].map(([call, threads]) => ({
    call,
    pids: [...new Set(threads.map(({ pid }) => pid))],
    tids: threads.map(({ tid }) => tid),
  }));
  return { command, settings, tree, tracks };
}
