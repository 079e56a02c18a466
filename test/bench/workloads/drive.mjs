import { Heap } from 'forkmark';
import { createRandom } from '../../../dist/base/random.js';

function inputFor(workload, { liveBytes, seed = 1, parameters }) {
  const defaults = Object.entries(workload.parameters ?? {}).map(([key, p]) => [key, p.default]);
  const all = { ...Object.fromEntries(defaults), ...parameters };
  return { liveBytes, random: createRandom(seed), parameters: all };
}

/** Runs a workload as a trial would, but here. Returns its checksum and the heap's last state. */
export async function drive(workload, trial, heapOptions = {}) {
  const limit = Math.max(2.5 * trial.liveBytes, 1 << 20);
  const heap = new Heap({ collector: 'stw', auto: false, limit, ...heapOptions });
  try {
    const run = await workload.setup({ ...inputFor(workload, trial), heap });
    for (let i = 0; i < trial.operations; i++) {
      run.operation();
      heap.safepoint();
    }
    const { cycles, allocatedBytes } = heap.stats();
    const { liveBytes, liveObjects } = heap.collectSync();
    return { checksum: run.checksum(), cycles, allocatedBytes, liveBytes, liveObjects };
  } finally {
    heap.close();
  }
}

export function checksumOnV8(workload, trial) {
  const run = workload.setupV8(inputFor(workload, trial));
  for (let i = 0; i < trial.operations; i++) run.operation();
  return run.checksum();
}
