import { HeapExhaustedError } from '../../base/errors.js';
import { formatSize } from '../../base/sizes.js';
import type { Cycle } from '../../trace/cycle.js';
import { isFull } from '../results/roles.js';

const THRASHING_SHARE = 0.01;
const THRASHING_CYCLES = 32;

/** Just above its live size a heap still finishes, but collects for hours. This ends such a try. */
export function thrashingGuard(
  limitBytes: number,
): (cycle: Pick<Cycle, 'freedBytes' | 'trigger'>) => void {
  let inRow = 0;
  let freedBytes = 0;
  return (cycle) => {
    // What minor cycles free counts for the full one after them.
    freedBytes += cycle.freedBytes;
    if (!isFull(cycle)) return;
    inRow = freedBytes < THRASHING_SHARE * limitBytes ? inRow + 1 : 0;
    freedBytes = 0;
    if (inRow < THRASHING_CYCLES) return;
    throw new HeapExhaustedError(
      `${inRow} cycles in a row each freed under 1% of the limit of ${formatSize(limitBytes)}.`,
    );
  };
}
