// One trial, inside its own process: setup, warm-up, the timed run, the run under load, the
// checksum and the noise floor.

import { neverCollects } from '../results/roles.js';
import { Meter } from './meter.js';
import { OperationLoop } from './operation-loop.js';
import { cpuMsSoFar, watchOtherLoad } from './other-load.js';
import {
  checkLength,
  operationsUnderLoad,
  runForCycles,
  runWhileItFits,
  warmUpAndPlan,
} from './plan.js';
import { planPrefault } from './prefault.js';
import { type PreparedWorkload, setUpWorkload } from './prepared-workload.js';
import type { Heartbeat, Jobs, Plan, TrialRequest } from './protocol.js';
import { measureNoiseFloorMs } from './recorder.js';
import { thrashingGuard } from './thrashing.js';
import { runUnderLoad } from './under-load.js';

type Beat = (heartbeat: Heartbeat) => void;

const NOISE_SHARE_OF_RUN = 0.04;
const SHORTEST_NOISE_MS = 50;
const LONGEST_NOISE_MS = 1000;

function startLoop(
  { heap, step }: PreparedWorkload,
  { heartbeatMs }: TrialRequest,
  rate: number | null,
  onHeartbeat: (operations: number) => void,
): OperationLoop {
  const memoryBytes = heap ? () => heap.memoryBytes() : process.memoryUsage.rss;
  return new OperationLoop({ step, rate, memoryBytes, heartbeatMs, onHeartbeat });
}

async function prepare(
  request: TrialRequest,
  beat: Beat,
): Promise<[PreparedWorkload, Plan, () => void]> {
  // A plan that was made flat out knows nothing of this trial's rate.
  if (request.plan) checkLength(request.plan, request);
  beat({ stage: 'setup', fraction: 0 });
  const workload = await setUpWorkload(request);
  const { heap } = workload;
  if (request.cell.search === 'min-heap') heap?.watchers.push(thrashingGuard(request.limitBytes));
  // Setup's scaffolding on V8's heap would otherwise count as this collector's memory.
  if (heap) globalThis.gc?.();
  beat({ stage: 'warm-up', fraction: 0 });
  const loop = startLoop(workload, request, null, () => beat({ stage: 'warm-up', fraction: 0 }));
  const faultIn = heap && planPrefault(heap);
  const plan = request.plan ?? (heap && warmUpAndPlan(loop, heap, request));
  if (plan === null) throw new Error('A trial on v8 needs the plan of a trial on a heap.');
  const mostBytes = plan.operations * plan.bytesPerOperation;
  loop.runTo(plan.warmUpOperations / 2);
  // A heap's first concurrent cycle makes V8 drop the workload's compiled code, so the warm-up must span it.
  const firstCycle = heap?.collect();
  loop.runTo(plan.warmUpOperations);
  // Every collector starts level: no garbage, no cycle in flight, and a pacer that has seen a mark.
  heap?.collectSync();
  await firstCycle;
  faultIn?.(mostBytes, 0);
  // The run under load measures no memory, so it can have the policy's margin faulted in too.
  return [workload, plan, () => faultIn?.(mostBytes, heap?.policy.marginBytes ?? 0)];
}

export async function planTrial(request: TrialRequest, beat: Beat): Promise<Plan> {
  const [workload, plan] = await prepare(request, beat);
  workload.heap?.close();
  return plan;
}

/** Tells the progress bar what share of a trial's time its timed run takes. */
const timedShare = ({ loadRate }: TrialRequest) => (loadRate === null ? 1 : 1 / 3);

async function timeRun(
  workload: PreparedWorkload,
  plan: Plan,
  request: TrialRequest,
  beat: Beat,
  onEnd?: () => void,
) {
  const { heap } = workload;
  beat({ stage: 'run', fraction: 0 });
  const meter = new Meter(heap);
  const loop = startLoop(workload, request, request.cell.rate, (operations) =>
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

/** A pilot is a timed run and no more, to learn a throughput or a peak of memory. */
export async function runPilot(
  request: TrialRequest,
  beat: Beat,
  onEnd?: () => void,
): Promise<Jobs['pilot']['answer']> {
  const [workload, plan] = await prepare(request, beat);
  const { run, revisedPlan } = await timeRun(workload, plan, request, beat, onEnd);
  workload.heap?.close();
  const { opsPerSecond, peakMemoryBytes } = run;
  return { opsPerSecond, peakMemoryBytes, plan: revisedPlan };
}

function goOnUnderLoad(
  workload: PreparedWorkload,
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
  return runUnderLoad(workload, loadRate, operations, prefault, () =>
    startLoop(workload, request, loadRate, report),
  );
}

/** The empty loop also shows another program on this core, which a large machine's load would hide. */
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
  const [workload, plan, prefault] = await prepare(request, beat);
  const { run, recorder, revisedPlan } = await timeRun(workload, plan, request, beat);
  const underLoad = goOnUnderLoad(workload, revisedPlan, request, prefault, beat);
  beat({ stage: 'checksum', fraction: 1 });
  const { warmUpOperations } = plan;
  const checksum = await workload.checksum(
    warmUpOperations + recorder.operations + (underLoad?.operations ?? 0),
  );
  const { collectorNote = null, cloneCpuMs = 0 } = workload.heap?.stats() ?? {};
  workload.heap?.close();
  beat({ stage: 'checksum', fraction: 1 });
  const { noiseFloorMs, offCoreShare } = measureNoise(recorder.elapsedMs);
  const busyShare = Math.max(offCoreShare, otherLoad(cpuMsSoFar() - cpuBeforeMs + cloneCpuMs) ?? 0);
  const limitBytes = workload.heap ? request.limitBytes : null;
  const whole = { limitBytes, warmUpOperations, checksum, noiseFloorMs, busyShare, collectorNote };
  return { measurement: { ...whole, ...run, underLoad }, plan: revisedPlan };
}
