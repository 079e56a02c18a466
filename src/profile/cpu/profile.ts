// Puts the reports of all threads into one call tree: process (if there are several), thread, stack.
import { sum } from '../../measure/statistics.js';
import { type Call, CallTree, type Frame, heading } from './call-tree.js';
import { chargeCpuTime } from './charge.js';
import type { Sighting } from './other-threads.js';
import type { ThreadReport } from './preload.js';
import type { SamplingSettings } from './sampler.js';
import type { SourceMaps } from './source-maps.js';

export interface CpuProfile {
  readonly title: string;
  readonly settings: SamplingSettings;
  readonly tree: CallTree;
  /** The frames that stand for threads, each with those that it adds up. */
  readonly tracks: ReadonlyMap<Call, readonly { pid: number; tid: number }[]>;
}

/** Less CPU time than this, where there are no stacks, is within the error of the accounts. */
export const NOISE_US = 20_000;

export const threadName = (threadId: number): string =>
  threadId === 0 ? 'main thread' : `Worker ${threadId}`;

function addThread(
  { tree, settings }: CpuProfile,
  base: Call,
  report: ThreadReport,
  maps?: SourceMaps,
) {
  const { nodes, startTime, samples = [], timeDeltas = [] } = report.stacks;
  const frames = new Map(nodes.map((node) => [node.id, node.callFrame]));
  const parents = new Map(nodes.flatMap(({ id, children = [] }) => children.map((c) => [c, id])));
  const calls = new Map<number, Call>();
  const shown = (frame: Frame): Frame => {
    // To V8 a thread is idle whenever it is in libuv, even if it is working there.
    if (!settings.idle && frame.functionName === '(idle)') return heading('(event loop)');
    return maps?.original(frame, report.mapLinks.get(frame.scriptId)) ?? frame;
  };
  const callOf = (id: number): Call => {
    const [frame, parentId] = [frames.get(id), parents.get(id)];
    if (frame === undefined || parentId === undefined) return base;
    if (!calls.has(id)) calls.set(id, callOf(parentId).child(shown(frame)));
    return calls.get(id) as Call;
  };

  // V8 may record a sample a little late. What lies outside the log is the profiler's own work.
  const [startUs, endUs] = [report.start?.atUs ?? report.log.timesUs[0], report.stacks.endTime];
  let clockUs = startTime;
  const timed = samples
    .map((id, index) => {
      clockUs += timeDeltas[index];
      return { id, atUs: clockUs };
    })
    .filter(({ atUs }) => atUs >= startUs && atUs <= endUs)
    .sort((a, b) => a.atUs - b.atUs);
  const timesUs = timed.map(({ atUs }) => atUs);
  const { weightsUs, unseenUs } = settings.idle
    ? { weightsUs: timesUs.map((atUs, i) => atUs - (timesUs[i - 1] ?? startUs)), unseenUs: 0 }
    : chargeCpuTime(timesUs, report.log, settings);
  for (const [index, { id }] of timed.entries()) {
    if (weightsUs[index] > 0) tree.charge(callOf(id), weightsUs[index]);
  }
  if (unseenUs > 0) tree.charge(base.child(heading('(between samples)')), unseenUs);
}

/** What a process used beyond the threads that are known. */
function restUs(main: ThreadReport, reports: readonly ThreadReport[], others: readonly Sighting[]) {
  const used = ({ start, end }: ThreadReport, clock: 'threadUs' | 'processUs') =>
    end[clock] - (start?.[clock] ?? 0);
  const isOwn = ({ pid }: { pid: number }) => pid === main.pid;
  const scriptsUs = sum(reports.filter(isOwn).map((report) => used(report, 'threadUs')));
  return used(main, 'processUs') - scriptsUs - sum(others.filter(isOwn).map(({ cpuUs }) => cpuUs));
}

export function buildProfile(
  about: Pick<CpuProfile, 'title' | 'settings'>,
  reports: readonly ThreadReport[],
  others: readonly Sighting[],
  maps?: SourceMaps,
): CpuProfile {
  const [tree, tracks] = [new CallTree(), new Map<Call, { pid: number; tid: number }[]>()];
  const profile = { ...about, tree, tracks };
  const scripts = new Map(reports.map((report) => [report.pid, 'node']));
  for (const { pid, threadId, script } of reports) if (threadId === 0) scripts.set(pid, script);
  const enter = (ownerPid: number, name: string, { pid, tid }: { pid: number; tid: number }) => {
    const script = scripts.size > 1 && scripts.get(ownerPid);
    const owner = script ? tree.root.child(heading(`${script} (pid ${ownerPid})`)) : tree.root;
    const call = owner.child(heading(name));
    if (!tracks.get(call)?.push({ pid, tid })) tracks.set(call, [{ pid, tid }]);
    return call;
  };

  for (const report of reports.toSorted((a, b) => a.pid - b.pid || a.threadId - b.threadId)) {
    addThread(profile, enter(report.pid, threadName(report.threadId), report), report, maps);
    const poolUs = report.threadId === 0 ? restUs(report, reports, others) : 0;
    if (poolUs < NOISE_US) continue;
    tree.charge(enter(report.pid, "thread pool and V8's threads", { ...report, tid: 0 }), poolUs);
  }
  for (const other of others.toSorted((a, b) => a.name.localeCompare(b.name))) {
    const name = other.kind === 'process' ? `not sampled: ${other.name}` : other.name;
    if (other.kind !== 'profiler') tree.charge(enter(other.ownerPid, name, other), other.cpuUs);
  }
  return profile;
}
