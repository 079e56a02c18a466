import { HeapExhaustedError } from '../../base/errors.js';
import { formatSize } from '../../base/sizes.js';
import type { Cycle } from '../../trace/cycle.js';

const THRASHING_SHARE = 0.01;
const THRASHING_CYCLES = 32;

/** Just above its live size a heap still finishes, but collects for hours. This ends such a try. */
export function thrashingGuard(limitBytes: number): (cycle: Pick<Cycle, 'freedBytes'>) => void {
  let inRow = 0;
  return ({ freedBytes }) => {
    inRow = freedBytes < THRASHING_SHARE * limitBytes ? inRow + 1 : 0;
    if (inRow < THRASHING_CYCLES) return;
    throw new HeapExhaustedError(
      `${inRow} cycles in a row each freed under 1% of the limit of ${formatSize(limitBytes)}.`,
    );
  };
}
