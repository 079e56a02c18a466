// One trial, inside its own process: setup, warm-up, the timed run, the run under load, the
// checksum and the noise floor.

import { neverCollects } from '../results/roles.js';
import { measureNoiseFloorMs } from '../statistics/recorder.js';
import { thrashingGuard } from './limit-search.js';
import { Meter } from './meter.js';
import { OperationLoop } from './operation-loop.js';
import { watchOtherLoad } from './other-load.js';
import {
  checkLength,
  operationsUnderLoad,
  type Plan,
  runForCycles,
  runWhileItFits,
  warmUpAndPlan,
} from './plan.js';
import { planPrefault } from './prefault.js';
import type { Heartbeat, Jobs, TrialRequest } from './protocol.js';
import { type Subject, setUpSubject } from './subject.js';
import { runUnderLoad } from './under-load.js';

type Beat = (heartbeat: Heartbeat) => void;

const NOISE_SHARE_OF_RUN = 0.04;
const SHORTEST_NOISE_MS = 50;
const LONGEST_NOISE_MS = 1000;

function startLoop(
  { heap, step }: Subject,
  { heartbeatMs }: TrialRequest,
  rate: number | null,
  onHeartbeat: (operations: number) => void,
): OperationLoop {
  const memoryBytes = heap ? () => heap.memoryBytes() : process.memoryUsage.rss;
  return new OperationLoop({ step, rate, memoryBytes, heartbeatMs, onHeartbeat });
}

async function prepare(request: TrialRequest, beat: Beat): Promise<[Subject, Plan, () => void]> {
  // A plan that was made flat out knows nothing of this trial's rate.
  if (request.plan) checkLength(request.plan, request);
  beat({ stage: 'setup', fraction: 0 });
  const subject = await setUpSubject(request);
  const { heap } = subject;
  if (request.cell.search === 'min-heap') heap?.watchers.push(thrashingGuard(request.limitBytes));
  // Setup's scaffolding on V8's heap would otherwise count as this collector's memory.
  if (heap) globalThis.gc?.();
  beat({ stage: 'warm-up', fraction: 0 });
  const loop = startLoop(subject, request, null, () => beat({ stage: 'warm-up', fraction: 0 }));
  const prefault = heap ? planPrefault(heap) : () => {};
  const plan = request.plan ?? (heap && warmUpAndPlan(loop, heap, request));
  if (plan === null) throw new Error('A trial on v8 needs the plan of a trial on a heap.');
  loop.runTo(plan.warmUpOperations / 2);
  // A heap's first cycle makes V8 drop the workload's compiled code, so the warm-up must span it.
  const firstCycle = heap?.collect();
  loop.runTo(plan.warmUpOperations);
  // Every collector starts level: no garbage, no cycle in flight, and a pacer that has seen a mark.
  heap?.collectSync();
  await firstCycle;
  prefault();
  return [subject, plan, prefault];
}

export async function planTrial(request: TrialRequest, beat: Beat): Promise<Plan> {
  const [subject, plan] = await prepare(request, beat);
  subject.heap?.close();
  return plan;
}

/** For the progress bar: the share of a trial's time that its timed run takes. */
const timedShare = ({ loadRate }: TrialRequest) => (loadRate === null ? 1 : 1 / 3);

async function timeRun(
  subject: Subject,
  plan: Plan,
  request: TrialRequest,
  beat: Beat,
  onEnd?: () => void,
) {
  const { heap } = subject;
  beat({ stage: 'run', fraction: 0 });
  const meter = new Meter(heap);
  const loop = startLoop(subject, request, request.cell.rate, (operations) =>
    beat({
      stage: 'run',
      fraction: timedShare(request) * Math.min(1, operations / plan.operations),
    }),
  );
  let revisedPlan = plan;
  if (heap && neverCollects(request.contestant)) runWhileItFits(loop, plan, heap);
  else
    revisedPlan = runForCycles(
      loop,
      plan,
      () => heap !== null && meter.cycles.length < request.cycles,
    );
  onEnd?.();
  return { run: await meter.stop(loop), recorder: loop.recorder, revisedPlan };
}

/** A timed run and no more, to learn a throughput or a peak of memory. */
export async function runPilot(
  request: TrialRequest,
  beat: Beat,
  onEnd?: () => void,
): Promise<Jobs['pilot']['answer']> {
  const [subject, plan] = await prepare(request, beat);
  const { run, revisedPlan } = await timeRun(subject, plan, request, beat, onEnd);
  subject.heap?.close();
  return {
    opsPerSecond: run.opsPerSecond,
    peakMemoryBytes: run.peakMemoryBytes,
    plan: revisedPlan,
  };
}

function goOnUnderLoad(
  subject: Subject,
  plan: Plan,
  request: TrialRequest,
  prefault: () => void,
  beat: Beat,
) {
  const { loadRate } = request;
  if (loadRate === null) return null;
  const operations = operationsUnderLoad(plan, request);
  const share = timedShare(request);
  const report = (done: number) =>
    beat({ stage: 'run under load', fraction: share + ((1 - share) * done) / operations });
  report(0);
  return runUnderLoad(subject, loadRate, operations, prefault, () =>
    startLoop(subject, request, loadRate, report),
  );
}

function cpuMsSoFar(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** An empty loop also shows a rival for this one core, who is lost among the cores of a large machine. */
function measureNoise(runMs: number) {
  const durationMs = Math.min(LONGEST_NOISE_MS, SHORTEST_NOISE_MS + runMs * NOISE_SHARE_OF_RUN);
  const cpuBeforeMs = cpuMsSoFar();
  const noiseFloorMs = measureNoiseFloorMs(durationMs);
  // Windows counts CPU time in steps too coarse for so short a loop.
  const ranMs = process.platform === 'win32' ? durationMs : cpuMsSoFar() - cpuBeforeMs;
  return { noiseFloorMs, offCoreShare: 1 - ranMs / durationMs };
}

export async function runTrial(
  request: TrialRequest,
  beat: Beat,
): Promise<Jobs['trial']['answer']> {
  const [otherLoad, cpuBeforeMs] = [watchOtherLoad(), cpuMsSoFar()];
  const [subject, plan, prefault] = await prepare(request, beat);
  const { run, recorder, revisedPlan } = await timeRun(subject, plan, request, beat);
  const underLoad = goOnUnderLoad(subject, revisedPlan, request, prefault, beat);
  beat({ stage: 'checksum', fraction: 1 });
  const { warmUpOperations } = plan;
  const checksum = await subject.checksum(
    warmUpOperations + recorder.operations + (underLoad?.operations ?? 0),
  );
  const { collectorNote = null, cloneCpuMs = 0 } = subject.heap?.stats() ?? {};
  subject.heap?.close();
  beat({ stage: 'checksum', fraction: 1 });
  const { noiseFloorMs, offCoreShare } = measureNoise(recorder.elapsedMs);
  const busyShare = Math.max(offCoreShare, otherLoad(cpuMsSoFar() - cpuBeforeMs + cloneCpuMs) ?? 0);
  const limitBytes = subject.heap ? request.limitBytes : null;
  return {
    measurement: {
      limitBytes,
      warmUpOperations,
      checksum,
      noiseFloorMs,
      busyShare,
      collectorNote,
      ...run,
      underLoad,
    },
    plan: revisedPlan,
  };
}
