import * as timers from 'node:timers';
import { describe } from '../base/describe.js';
import { messageOf, UnsupportedError } from '../base/errors.js';
import { parseSize } from '../base/sizes.js';
import { openHeaps } from '../heap.js';
import { nativeSnapshot } from '../native/snapshot.js';
import { runInClone } from './clone-run.js';
import { SnapshotError } from './errors.js';
import { checkOptions, type HeapSnapshotOptions, pathOf } from './heap-snapshot-options.js';
import { tabulateLineEnds } from './line-ends.js';
import { MemoryBudget } from './memory-budget.js';
import { PendingFile } from './pending-file.js';

// Taken now, because a test may install fake timers later.
const { setTimeout, clearTimeout } = timers;

const DEFAULT_RETRIES = 7;
const DEFAULT_TIMEOUT_MS = 30 * 60_000;

/**
 * In a clone alone. V8 takes a buffer's length for memory in use, so each heap trades its buffers,
 * which span all of its addresses, for an untouched one as long as what it uses.
 */
function shrinkHeaps(): void {
  for (const { store } of openHeaps.members()) {
    const { usedBytes, memory } = store;
    for (const buffer of memory.allBuffers()) nativeSnapshot().detachBuffer(buffer);
    Object.assign(memory, { used: new ArrayBuffer(usedBytes) });
  }
}

/** Returns a function that writes the file on its thread, and gives '' or what went wrong. */
function writerFor(file: PendingFile, options: HeapSnapshotOptions): (inClone: boolean) => string {
  const v8: typeof import('node:v8') = require('node:v8');
  const { exposeInternals = false, exposeNumericValues = false } = options;
  return (inClone) => {
    try {
      if (inClone) shrinkHeaps();
      tabulateLineEnds();
      v8.writeHeapSnapshot(file.writePath, { exposeInternals, exposeNumericValues });
      return /\]\s*\}\s*$/.test(file.tail(16)) ? '' : 'V8 left the file incomplete';
    } catch (thrown) {
      return messageOf(thrown).replace(` '${file.writePath}'`, '') || 'V8 failed';
    }
  };
}

async function fill(file: PendingFile, options: HeapSnapshotOptions, signal: AbortSignal) {
  const { retries = DEFAULT_RETRIES, allowBlocking = false, maxMemory } = options;
  const budget = new MemoryBudget(maxMemory === undefined ? undefined : parseSize(maxMemory));
  const writer = writerFor(file, options);
  const body = () => writer(true);
  const job = { keepFd: file.fd, body, retries, budget, signal };
  const failure = await runInClone(job).catch((thrown) => {
    if (allowBlocking && thrown instanceof UnsupportedError) return writer(false);
    throw thrown;
  });
  if (failure !== '') throw new Error(failure);
}

async function write(path: string, options: HeapSnapshotOptions): Promise<void> {
  const { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const file = new PendingFile(path);
  const stop = new AbortController();
  const abort = () => stop.abort(signal?.reason);
  const timeOut = () => stop.abort(new Error(`it took more than timeoutMs, ${timeoutMs} ms`));
  const timer = setTimeout(timeOut, timeoutMs);
  signal?.addEventListener('abort', abort);
  try {
    await fill(file, options, stop.signal);
    await file.commit(stop.signal);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
    await file.close();
  }
}

function explain(path: string, cause: unknown): Error {
  const reason = messageOf(cause).replace(/\.$/, '');
  if (cause instanceof UnsupportedError) {
    return new UnsupportedError(
      `A clone cannot write the heap snapshot: ${reason}. With { allowBlocking: true }, V8 ` +
        'writes it on this thread instead.',
      { cause },
    );
  }
  const message = `No heap snapshot was written to ${describe(path)}: ${reason}.`;
  return new SnapshotError('ERR_HEAP_SNAPSHOT_FAILED', message, { cause });
}

/**
 * Writes what `v8.writeHeapSnapshot` would, from a clone, while the event loop goes on.
 * Resolves to the path once the whole file is there.
 */
export async function writeHeapSnapshot(
  path?: string | Buffer | URL,
  options: HeapSnapshotOptions = {},
): Promise<string> {
  checkOptions(options);
  const target = pathOf(path);
  options.signal?.throwIfAborted();
  try {
    await write(target, options);
  } catch (thrown) {
    options.signal?.throwIfAborted();
    throw explain(target, thrown);
  }
  return target;
}
