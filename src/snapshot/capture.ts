import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { checkOptionNames } from '../base/names.js';
import { HeapCheckpoint } from '../heap/checkpoint.js';
import { Heap, openHeaps } from '../heap.js';
import { Placement } from '../native/snapshot.js';
import { Frozen, type LiveRange } from './frozen.js';
import { Listing } from './listing.js';
import { type Capturable, isWasmMemory, type Region, regionOf, viewOf } from './region.js';
import { type CapturedHeap, Snapshot } from './snapshot.js';

export interface CaptureOptions {
  /** The buffers that `read`, `diff` and `restore` will be asked about. */
  readonly buffers?: readonly Capturable[];
  /** The heaps that `graph` and `restore` will be asked about. Default: this thread's open heaps. */
  readonly heaps?: readonly Heap[];
}

/** What a user hoped to save often has no keys of its own, and would pass for empty options. */
function checkIsOptions(given: unknown): void {
  if (typeof given !== 'object' || given === null || 'buffers' in given || 'heaps' in given) return;
  const refuse = (advice: string): never => {
    throw new InvalidArgumentError(advice);
  };
  if ('byteLength' in given) refuse('List the buffer: snapshot.capture({ buffers: [buffer] }).');
  if (given instanceof Heap) refuse('List the heap: snapshot.capture({ heaps: [heap] }).');
  if (isWasmMemory(given)) {
    refuse(
      'List the memory: snapshot.capture({ buffers: [memory] }). If its library also keeps state ' +
        'in JavaScript, as sql.js and PGlite do, use snapshot.run(fn) instead.',
    );
  }
  // A test runner may have made a plain object in another context.
  const prototype: unknown = Object.getPrototypeOf(given);
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return;
  refuse(
    `snapshot.capture() takes an options object, { buffers, heaps }, and cannot save ${describe(given)}. ` +
      'To undo changes to JavaScript objects, make them inside snapshot.run(fn).',
  );
}

function checkList(name: string, list: unknown): void {
  if (Array.isArray(list)) return;
  throw new InvalidArgumentError(`The option '${name}' must be an array, not ${describe(list)}.`);
}

/** V8 maps the buffers that can grow by itself. Saying so saves a fork that would find it out. */
function placementOf({ buffer, memory }: Region): Placement {
  const { resizable, growable } = buffer as { resizable?: boolean; growable?: boolean };
  return memory || resizable || growable ? Placement.KeptFromForks : Placement.Unknown;
}

function addBuffer(ranges: LiveRange[], listing: Listing, target: Capturable): void {
  const region = regionOf(target);
  listing.add(target, region, ranges.length);
  ranges.push({ view: viewOf(region), placement: placementOf(region), watchable: true });
}

function addHeap(ranges: LiveRange[], heap: Heap): CapturedHeap {
  if (!(heap instanceof Heap)) {
    throw new InvalidArgumentError(`The option 'heaps' takes Heaps, not ${describe(heap)}.`);
  }
  const checkpoint = new HeapCheckpoint(heap.outline());
  const firstIndex = ranges.length;
  const { sharedArena } = heap.descriptor;
  const outlined = checkpoint.outline.ranges;
  for (const [i, { buffer, byteOffset, length }] of checkpoint.ranges.entries()) {
    const placement =
      sharedArena && i < outlined.length ? Placement.Shared : Placement.KeptFromForks;
    ranges.push({ view: new DataView(buffer, byteOffset, length), placement });
  }
  return { checkpoint, firstIndex, lengths: outlined.map(({ length }) => length) };
}

/** Freezes the listed buffers and this thread's heaps, copy-on-write. */
export function capture(options: CaptureOptions = {}): Snapshot {
  checkIsOptions(options);
  checkOptionNames('snapshot.capture()', options, ['buffers', 'heaps']);
  const { buffers = [], heaps = openHeaps.members() } = options;
  checkList('buffers', buffers);
  checkList('heaps', heaps);
  const ranges: LiveRange[] = [];
  const listing = new Listing();
  for (const buffer of new Set(buffers)) addBuffer(ranges, listing, buffer);
  const captured = new Map([...new Set(heaps)].map((heap) => [heap, addHeap(ranges, heap)]));
  return new Snapshot(new Frozen(ranges), listing, captured);
}
