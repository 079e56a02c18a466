// The program that `forkmark causal --workload` profiles: operations until the time is up.
import { ForkmarkError } from '../../base/errors.js';
import { setUpSubject } from '../../experiment/subject.js';
import { progress } from './index.js';

export type WorkloadJob = Parameters<typeof setUpSubject>[0] & { readonly durationMs: number };

async function runWorkload(job: WorkloadJob): Promise<void> {
  const { heap, step } = await setUpSubject(job);
  const endMs = performance.now() + job.durationMs;
  // Batches keep the clock from weighing on short operations.
  for (let batch = 1, nowMs = performance.now(); nowMs < endMs; ) {
    for (let done = 0; done < batch; done++) {
      step();
      progress('operation');
    }
    const startMs = nowMs;
    nowMs = performance.now();
    if (nowMs - startMs < 0.1) batch *= 2;
  }
  heap?.close();
}

runWorkload(JSON.parse(process.argv[2])).catch((thrown: unknown) => {
  console.error('forkmark:', thrown instanceof ForkmarkError ? thrown.message : thrown);
  process.exit(1);
});
