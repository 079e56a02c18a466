import * as timers from 'node:timers';
import { getHeapSnapshot, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { CHUNK_BYTES, type Chunks } from '../formats/text.js';
import type { HeapGraph } from '../graph/heap-graph.js';
import { readGraphChunks } from '../graph/read.js';
import { tabulateLineEnds } from '../snapshot/line-ends.js';

// Taken now, because a test may install fake timers later.
const { setImmediate, setTimeout } = timers;

let exposedGc: (() => void) | undefined;

/** A WeakRef holds its target until the end of the turn in which it was made or read. */
export const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

export const nextTimers = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 1));

function exposeGc(): () => void {
  const fromNewContext = () => runInNewContext('globalThis.gc') as (() => void) | undefined;
  const already = fromNewContext();
  if (already !== undefined) return already;
  setFlagsFromString('--expose-gc');
  try {
    // The flag is the whole process's, so a Worker that is doing the same may have cleared it.
    return fromNewContext() ?? exposeGc();
  } finally {
    setFlagsFromString('--no-expose-gc');
  }
}

/** A full collection of V8's heap, without the user passing `--expose-gc`. */
export function collectV8Heap(): void {
  exposedGc ??= exposeGc();
  exposedGc();
}

async function* inSmallChunks(source: Chunks): Chunks {
  for await (const bytes of source) {
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES)
      yield bytes.subarray(at, at + CHUNK_BYTES);
  }
}

/**
 * This thread's V8 heap. No timer runs meanwhile, so however long it takes, a test runner
 * reports the leak and not a time-out.
 */
export function graphOfV8Heap(): Promise<HeapGraph> {
  tabulateLineEnds();
  return readGraphChunks(inSmallChunks(getHeapSnapshot()));
}
