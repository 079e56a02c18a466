// Which peer runs with which heap.
import { NODE_BYTES, SUBTREE_LEVELS } from '../../dist/bench/workloads/tree-model.js';
import { PEERS } from './peers.mjs';

const OPERATION_BYTES = (2 ** SUBTREE_LEVELS - 1) * NODE_BYTES;
/** The JVM takes a heap in whole huge pages. */
const STEP_BYTES = 2 << 20;
const roundUp = (bytes) => Math.ceil(bytes / STEP_BYTES) * STEP_BYTES;

/** `firstRound` is forkmark's: one trial of each of its own collectors. */
export function lineUp(names, firstRound) {
  const [{ liveBytes, limitBytes, operations }] = firstRound;
  const peakBytes = Math.max(...firstRound.map((trial) => trial.peakMemoryBytes));
  return names.flatMap((peer) => {
    const { title, ampleShare } = PEERS[peer];
    if (ampleShare === undefined) return [{ peer, label: title, memory: 'any', limitBytes: null }];
    const ampleBytes = Math.max(limitBytes, liveBytes + ampleShare * operations * OPERATION_BYTES);
    const entries = Object.entries({ limit: limitBytes, peak: peakBytes, ample: ampleBytes }).map(
      ([memory, bytes]) => ({ peer, label: title, memory, limitBytes: roundUp(bytes) }),
    );
    if (peer !== 'boehm') return entries;
    return [{ ...entries[0], label: `${title}, one thread`, variant: 'serial' }, ...entries];
  });
}
