import { InvalidArgumentError, messageOf } from '../../base/errors.js';
import { formatSize, MiB } from '../../base/sizes.js';
import { BASELINE } from '../../collect/collectors.js';
import { MAX_OBJECT_SPACE_BYTES } from '../../heap/memory.js';
import { Heap } from '../../heap.js';
import { describeCell } from '../results/cell.js';
import { isV8 } from '../results/roles.js';
import type { Contestant } from '../trial/protocol.js';
import { ALL_REF_WORKLOADS } from '../workloads/table.js';
import type { GridPoint } from './grid.js';

const NODE_BYTES = 64 * MiB;
const SIDE_TABLE_SHARE = 0.03;
/** Plain objects are half as large again, and V8 lets its heap double before it collects. */
const V8_BYTES_PER_LIVE_BYTE = 3;

function neededBytes(contestant: Contestant, { cell, limitBytes }: GridPoint): number {
  if (isV8(contestant)) return NODE_BYTES + cell.liveBytes * V8_BYTES_PER_LIVE_BYTE;
  const heapBytes = NODE_BYTES + limitBytes * (1 + SIDE_TABLE_SHARE);
  const { image } = contestant;
  if (image === undefined) return heapBytes;
  // A mirror holds the whole heap again; copy-on-write comes to about the live data.
  return heapBytes + (image === 'mirror' ? limitBytes : cell.liveBytes);
}

function checkLimit(point: GridPoint): void {
  try {
    new Heap({ collector: BASELINE, limit: point.limitBytes, auto: false }).close();
  } catch (cause) {
    if (!(cause instanceof InvalidArgumentError)) throw cause;
    throw new InvalidArgumentError(`Cannot run ${describeCell(point.cell)}. ${messageOf(cause)}`);
  }
}

function checkObjectSpace({ source, cell }: GridPoint): void {
  if (cell.liveBytes < MAX_OBJECT_SPACE_BYTES || !ALL_REF_WORKLOADS.includes(source)) return;
  throw new InvalidArgumentError(
    `Cannot run ${describeCell(cell)}. A heap holds at most ${formatSize(MAX_OBJECT_SPACE_BYTES)} ` +
      'of objects with refs, garbage included. Lower --live.',
  );
}

/** Refuses a grid that has a cell too large for the machine, or for any heap. */
export function checkFit(points: readonly GridPoint[], usableBytes: number): void {
  for (const point of points) {
    checkObjectSpace(point);
    for (const contestant of point.contestants) {
      const bytes = neededBytes(contestant, point);
      if (bytes <= usableBytes) continue;
      throw new InvalidArgumentError(
        `The grid does not fit in memory: ${describeCell(point.cell)}, needs about ${formatSize(bytes)} ` +
          `under ${contestant.label}, and ${formatSize(usableBytes)} is available. ` +
          'Lower --live or --heap-factor.',
      );
    }
  }
  for (const point of new Map(points.map((each) => [each.limitBytes, each])).values()) {
    checkLimit(point);
  }
}
