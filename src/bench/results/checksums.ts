import { cellKey, identityOf } from './cell.js';
import type { Trial, TrialFailure } from './result.js';

/** A failure for each trial whose checksum differs from an earlier one's for the same work. */
export function checksumFailures(trials: readonly Trial[]): TrialFailure[] {
  const firstByWork = new Map<string, Trial>();
  return trials.flatMap((trial) => {
    if (trial.program ? trial.checksum === '' : trial.operations === null) return [];
    const { seed, warmUpOperations, operations, underLoad } = trial;
    const work = [cellKey(trial), seed, warmUpOperations, operations, underLoad?.operations].join();
    const first = firstByWork.get(work) ?? trial;
    firstByWork.set(work, first);
    if (first.checksum === trial.checksum) return [];
    const message = trial.program
      ? `The output differs from that of ${first.label}, trial ${first.round}. The program ` +
        'prints times, addresses or something else that varies, or a collector is wrong.'
      : `The checksum is ${trial.checksum}, but ${first.label} got ${first.checksum} from the same ` +
        'operations. The workload lacks a root or has another source of chance, or a collector is wrong.';
    return { ...identityOf(trial), code: 'ERR_CHECKSUM', message };
  });
}
