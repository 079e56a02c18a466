import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { checkOptionNames } from '../base/names.js';
import { Heap } from '../heap.js';
import { checkFunction } from './arguments.js';
import { LeakError } from './errors.js';
import { HeapWatch } from './heap-watch.js';
import { type Track, Tracker } from './tracker.js';

export interface LeakCheck {
  readonly track: Track;
}

export interface LeakOptions {
  /** Also fail if any object in this heap is reachable after the function and was not before. */
  readonly heap?: Heap;
}

/** A frame of its own, which has ended before the check, so the result is not held. */
async function run(fn: (check: LeakCheck) => unknown, track: Track): Promise<void> {
  await fn({ track });
}

/**
 * Runs `fn` once, and rejects with a `LeakError` if something that it passed to `track` cannot be
 * collected, or if it left a new object reachable in `heap`. An error from `fn` passes through.
 */
export async function assertNoLeaks(
  fn: (check: LeakCheck) => unknown,
  options: LeakOptions = {},
): Promise<void> {
  checkFunction('assertNoLeaks', fn);
  if (options instanceof Heap) throw new InvalidArgumentError('Pass the heap as { heap }.');
  checkOptionNames('assertNoLeaks', options, ['heap']);
  const { heap } = options;
  if ('heap' in options && !(heap instanceof Heap)) {
    throw new InvalidArgumentError(`The heap must be a forkmark Heap, not ${describe(heap)}.`);
  }
  const tracker = new Tracker(fn);
  const watch = heap && new HeapWatch(heap);
  try {
    await run(fn, tracker.track);
  } finally {
    watch?.stop();
  }
  if (watch === undefined && !tracker.used) {
    throw new InvalidArgumentError(
      'assertNoLeaks checked nothing: the function never called track, and no heap was given.',
    );
  }
  const leaks = [...(watch?.leaks() ?? []), ...(await tracker.leaks())];
  if (leaks.length > 0) throw new LeakError(leaks);
}
