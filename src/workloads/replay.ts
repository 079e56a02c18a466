// Replays a real heap. Each reachable node of the file becomes one object, and the graph is
// repeated up to the live size. An operation replaces a few neighbouring objects with fresh copies
// and redirects every edge to them, so the heap makes garbage while it keeps the file's shape.
import { InvalidArgumentError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { formatSize, KiB, MiB } from '../base/sizes.js';
import type { Heap } from '../collect/heap.js';
import { readHeapGraph } from '../graph/read.js';
import { classGranules } from '../heap/size-classes.js';
import { mix } from './checksum.js';
import { GraphCopies } from './replay-copies.js';
import { planReplay, type ReplayPlan, rowLength } from './replay-plan.js';
import { defineWorkload, type Workload, type WorkloadInput, type WorkloadRun } from './workload.js';

const OBJECTS_PER_OPERATION = 8;
/** Objects past these limits stay put, since moving one would be a long operation on any heap. */
const MOST_MOVED_BYTES = 4 * KiB;
const MOST_MOVED_HOLDERS = 64;
/** Each size class takes a block or more, which would swamp a smaller heap. */
const LEAST_DEFAULT_BYTES = 16 * MiB;

function heapBytes(plan: ReplayPlan, object: number): number {
  const bytes = 4 + plan.lengths[object] * (rowLength(plan.targets, object) > 0 ? 4 : 1);
  return bytes > Layout.BlockBytes / 2
    ? Math.ceil(bytes / Layout.BlockBytes) * Layout.BlockBytes
    : classGranules(Math.ceil(bytes / Layout.GranuleBytes)) * Layout.GranuleBytes;
}

function movableObjects(plan: ReplayPlan): Uint32Array {
  const all = new Uint32Array(plan.objects).map((_, object) => object);
  const light = all.filter(
    (object) =>
      heapBytes(plan, object) <= MOST_MOVED_BYTES &&
      rowLength(plan.holders, object) <= MOST_MOVED_HOLDERS,
  );
  return light.length > 0 ? light : all;
}

function replay(
  plan: ReplayPlan,
  count: number,
  input: WorkloadInput & { heap: Heap },
): WorkloadRun {
  const { heap, random } = input;
  const movable = movableObjects(plan);
  const copies = new GraphCopies(heap, plan, count);

  let history = 0;
  return {
    operation() {
      const copy = random.int(count);
      const first = random.int(movable.length);
      for (let i = 0; i < OBJECTS_PER_OPERATION; i++) {
        copies.renew(copy, movable[(first + i) % movable.length]);
        heap.safepoint();
      }
      history = mix(history, first) >> 1;
    },
    checksum() {
      let hash = history;
      for (let copy = 0; copy < count; copy++) hash = copies.mixInto(hash, copy);
      return hash >>> 0;
    },
  };
}

/** Makes a workload of a `.heapsnapshot` or JSON Lines file, which may be gzipped. */
export async function replayWorkload(path: string): Promise<Workload> {
  const plan = planReplay(await readHeapGraph(path));
  if (plan.objects === 0) throw new InvalidArgumentError('No object in the file is reachable.');
  let copyBytes = 0;
  for (let object = 0; object < plan.objects; object++) copyBytes += heapBytes(plan, object);

  return defineWorkload({
    defaultLive: copyBytes * Math.ceil(LEAST_DEFAULT_BYTES / copyBytes),
    setup(input) {
      if (input.liveBytes < copyBytes) {
        const needed = formatSize(Math.ceil(copyBytes * 1.01));
        throw new InvalidArgumentError(
          `One copy of this heap does not fit in ${formatSize(input.liveBytes)}. ` +
            `Leave out the live size, or give ${needed} or more.`,
        );
      }
      return replay(plan, Math.floor(input.liveBytes / copyBytes), input);
    },
  });
}
