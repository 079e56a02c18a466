// One trial, inside its own process: setup, warm-up, the timed run, the checksum, the noise floor.
import { measureNoiseFloorMs } from '../measure/recorder.js';
import { Driver } from './driver.js';
import { Meter } from './meter.js';
import { type Plan, runForCycles, runWhileItFits, warmUpAndPlan } from './plan.js';
import { planPrefault } from './prefault.js';
import type { Heartbeat, Jobs, TrialRequest } from './protocol.js';
import { type Subject, setUpSubject } from './subject.js';

type Beat = (heartbeat: Heartbeat) => void;

const NOISE_SHARE_OF_RUN = 0.04;
const SHORTEST_NOISE_MS = 50;
const LONGEST_NOISE_MS = 1000;

function startDriver(
  { heap, step }: Subject,
  { heartbeatMs }: TrialRequest,
  rate: number | null,
  onHeartbeat: (operations: number) => void,
): Driver {
  const memoryBytes = heap ? () => heap.memoryBytes() : process.memoryUsage.rss;
  return new Driver({ step, rate, memoryBytes, heartbeatMs, onHeartbeat });
}

async function prepare(request: TrialRequest, beat: Beat): Promise<[Subject, Plan]> {
  beat({ stage: 'setup', fraction: 0 });
  const subject = await setUpSubject(request);
  const { heap } = subject;
  // Setup's scaffolding on V8's heap would otherwise count as this collector's memory.
  if (heap) globalThis.gc?.();
  beat({ stage: 'warm-up', fraction: 0 });
  const driver = startDriver(subject, request, null, () => beat({ stage: 'warm-up', fraction: 0 }));
  const prefault = heap && planPrefault(heap);
  const plan = request.plan ?? (heap && warmUpAndPlan(driver, heap, request));
  if (plan === null) throw new Error('A trial on v8 needs the plan of a trial on a heap.');
  driver.runTo(plan.warmUpOperations / 2);
  // A heap's first cycle makes V8 drop the workload's compiled code, so the warm-up must span it.
  const firstCycle = heap?.collect();
  driver.runTo(plan.warmUpOperations);
  // Every collector starts level: no garbage, no cycle in flight, and a pacer that has seen a mark.
  heap?.collectSync();
  await firstCycle;
  prefault?.();
  return [subject, plan];
}

export async function planTrial(request: TrialRequest, beat: Beat): Promise<Plan> {
  const [subject, plan] = await prepare(request, beat);
  subject.heap?.close();
  return plan;
}

async function timeRun(subject: Subject, plan: Plan, request: TrialRequest, beat: Beat) {
  const { heap } = subject;
  beat({ stage: 'run', fraction: 0 });
  const meter = new Meter(heap);
  const driver = startDriver(subject, request, request.cell.rate, (operations) =>
    beat({ stage: 'run', fraction: Math.min(1, operations / plan.operations) }),
  );
  let revisedPlan = plan;
  if (heap && request.collector === 'none') runWhileItFits(driver, plan, heap);
  else
    revisedPlan = runForCycles(
      driver,
      plan,
      () => heap !== null && meter.cycles.length < request.cycles,
    );
  return { run: await meter.stop(driver), recorder: driver.recorder, revisedPlan };
}

export async function runTrial(
  request: TrialRequest,
  beat: Beat,
): Promise<Jobs['trial']['answer']> {
  const [subject, plan] = await prepare(request, beat);
  const { run, recorder, revisedPlan } = await timeRun(subject, plan, request, beat);
  beat({ stage: 'checksum', fraction: 1 });
  const { warmUpOperations } = plan;
  const checksum = await subject.checksum(warmUpOperations + recorder.operations);
  subject.heap?.close();
  beat({ stage: 'checksum', fraction: 1 });
  const noiseFloorMs = measureNoiseFloorMs(
    Math.min(LONGEST_NOISE_MS, SHORTEST_NOISE_MS + recorder.elapsedMs * NOISE_SHARE_OF_RUN),
  );
  const limitBytes = subject.heap ? request.limitBytes : null;
  return {
    measurement: { limitBytes, warmUpOperations, checksum, noiseFloorMs, ...run },
    plan: revisedPlan,
  };
}
