// Replays a real heap. Each reachable node of the file becomes one object, and the graph is
// repeated up to the live size. An operation makes fresh copies of a few neighbouring objects. Its
// first write puts them in the place of the old ones, so the heap keeps the file's shape; any more
// store an edge again. As in `graph`, allocation is the same whatever the number of writes.
import { InvalidArgumentError } from '../../base/errors.js';
import { Layout } from '../../base/layout.js';
import { formatSize, KiB, MiB } from '../../base/sizes.js';
import { readHeapGraph } from '../../graph/read.js';
import { classGranules } from '../../heap/size-classes.js';
import type { Heap } from '../../heap.js';
import { mix } from './checksum.js';
import { GraphCopies } from './replay-copies.js';
import { planReplay, type ReplayPlan, rowLength } from './replay-plan.js';
import { WritablePart } from './replay-writable.js';
import { defineWorkload, type Workload, type WorkloadInput, type WorkloadRun } from './workload.js';
import { writeParameters } from './write-parameters.js';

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

function movableAmong(all: Uint32Array, plan: ReplayPlan): Uint32Array {
  const light = all.filter(
    (object) =>
      heapBytes(plan, object) <= MOST_MOVED_BYTES &&
      rowLength(plan.holders, object) <= MOST_MOVED_HOLDERS,
  );
  return light.length > 0 ? light : all;
}

/** The last of an object and its holders, all of which its replacement writes. */
function lastWrittenWith({ holders }: ReplayPlan, object: number): number {
  const own = holders.items.subarray(holders.first[object], holders.first[object + 1]);
  return own.reduce((a, b) => Math.max(a, b), object);
}

function replay(
  plan: ReplayPlan,
  count: number,
  input: WorkloadInput & { heap: Heap },
): WorkloadRun {
  const { heap, random } = input;
  const { writes, locality } = input.parameters;
  const all = new Uint32Array(plan.objects).map((_, object) => object);
  const withEdges = writes > 1 ? all.filter((object) => rowLength(plan.targets, object) > 0) : null;
  if (withEdges?.length === 0) {
    throw new InvalidArgumentError('This heap has no edge to write, so writes must be 1 or less.');
  }
  const writable = (objects: Uint32Array, lastWritten: (object: number) => number) =>
    new WritablePart(objects, count * (1 - locality), plan.objects, lastWritten);
  const movable = writable(movableAmong(all, plan), (object) => lastWrittenWith(plan, object));
  const linked = withEdges && writable(withEdges, (object) => object);
  const copies = new GraphCopies(heap, plan, count);

  let history = 0;
  let operations = 0;
  let written = 0;
  function rewriteOne(part: WritablePart): void {
    const copy = part.anyCopy(random);
    const objects = part.objectsIn(copy);
    const object = objects[random.int(objects.length)];
    copies.rewrite(copy, object, random.int(rowLength(plan.targets, object)));
  }

  return {
    operation() {
      const copy = movable.anyCopy(random);
      const objects = movable.objectsIn(copy);
      const first = random.int(objects.length);
      const replaces = written < ++operations * writes;
      if (replaces) written++;
      for (let i = 0; i < OBJECTS_PER_OPERATION; i++) {
        const object = objects[(first + i) % objects.length];
        if (replaces) copies.renew(copy, object);
        else copies.duplicate(copy, object);
        heap.safepoint();
      }
      for (; linked && written < operations * writes; written++) rewriteOne(linked);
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
    parameters: writeParameters(1),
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
