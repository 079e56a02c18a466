// The program that `--workload` profiles.
import { channel } from 'node:diagnostics_channel';
import { ForkmarkError } from '../base/errors.js';
import { isV8 } from '../bench/results/roles.js';
import { baselinesFor } from '../bench/runner/contestants.js';
import { setUpWorkload } from '../bench/trial/prepared-workload.js';
import type { Heartbeat, TrialRequest } from '../bench/trial/protocol.js';
import { planTrial, runPilot } from '../bench/trial/trial.js';
import { nativeSystem } from '../native/system.js';
import { TIMED_RUN } from '../process/thread.js';
import { progress } from './causal/index.js';
import { findHooks } from './causal/protocol.js';

export interface WorkloadJob extends TrialRequest {
  /** Runs operations for this long, in place of a trial. */
  readonly durationMs?: number;
}

async function runForDuration(job: WorkloadJob, durationMs: number): Promise<void> {
  const { heap, step } = await setUpWorkload(job);
  // No cycle of the set-up, and none of its garbage, reaches into the run.
  heap?.collectSync();
  globalThis.gc?.();
  channel(TIMED_RUN).publish({});
  const [hooks, { pageFaults }] = [findHooks(), nativeSystem()];
  let nowMs = performance.now();
  // Batches keep the clock from weighing on short operations.
  for (let batch = 1, endMs = nowMs + durationMs; nowMs < endMs; ) {
    for (let done = 0; done < batch; done++) {
      step();
      progress('operation');
    }
    hooks?.batchEnded(batch, pageFaults());
    const startMs = nowMs;
    nowMs = performance.now();
    if (nowMs - startMs < 0.1) batch *= 2;
  }
}

async function runOneTrial(request: TrialRequest): Promise<void> {
  // V8 has no heap to make a plan from.
  const [contestant] = baselinesFor([request.contestant]);
  const plan = isV8(request.contestant)
    ? await planTrial({ ...request, contestant }, () => {})
    : null;
  const onBeat = ({ stage, fraction }: Heartbeat) => {
    if (stage === 'run' && fraction === 0) channel(TIMED_RUN).publish({});
  };
  // Exiting ends the profile, before the trial works out its figures.
  await runPilot({ ...request, plan }, onBeat, () => process.exit());
}

const job: WorkloadJob = JSON.parse(process.argv[2]);
(job.durationMs ? runForDuration(job, job.durationMs) : runOneTrial(job)).then(
  () => process.exit(),
  (thrown: unknown) => {
    console.error('forkmark:', thrown instanceof ForkmarkError ? thrown.message : thrown);
    process.exit(1);
  },
);
