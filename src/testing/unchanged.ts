import { capture } from '../snapshot/capture.js';
import type { ByteRange } from '../snapshot/frozen.js';
import { type Capturable, regionOf } from '../snapshot/region.js';
import type { Snapshot } from '../snapshot/snapshot.js';
import { checkFunction } from './arguments.js';
import { BufferChangedError } from './errors.js';
import { counted, listed } from './wording.js';

const SHOWN_BYTES = 16;

function rangeText(snap: Snapshot, target: Capturable, { offset, length }: ByteRange): string {
  const region = regionOf(target);
  const now = new Uint8Array(region.buffer, region.offset + offset, Math.min(length, SHOWN_BYTES));
  const hex = (bytes: Uint8Array): string =>
    Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ') +
    (length > SHOWN_BYTES ? ' …' : '');
  return `${counted(length, 'byte')} at offset ${offset}:\n  was ${hex(snap.read(now))}\n  now ${hex(now)}`;
}

function changesText(snap: Snapshot, target: Capturable, changes: ByteRange[]): string {
  const bytes = changes.reduce((sum, change) => sum + change.length, 0);
  const title = `${counted(bytes, 'byte')} changed, in ${counted(changes.length, 'range')}.`;
  return listed(title, changes, (change) => rangeText(snap, target, change));
}

function checkLength(bytesBefore: number, bytesAfter: number): void {
  if (bytesBefore === bytesAfter) return;
  const [offset, length] = [Math.min(bytesBefore, bytesAfter), Math.abs(bytesAfter - bytesBefore)];
  const message = `The length changed from ${bytesBefore} to ${bytesAfter} bytes.`;
  throw new BufferChangedError(message, [{ offset, length }]);
}

/**
 * Runs `fn` once, and rejects with a `BufferChangedError` if the buffer's bytes differ afterwards.
 * An error from `fn` passes through.
 */
export async function assertUnchanged(buffer: Capturable, fn: () => unknown): Promise<void> {
  checkFunction('assertUnchanged', fn);
  const snap = capture({ buffers: [buffer], heaps: [] });
  try {
    const { length } = regionOf(buffer);
    await fn();
    checkLength(length, regionOf(buffer).length);
    const changes = snap.diff(buffer);
    if (changes.length > 0)
      throw new BufferChangedError(changesText(snap, buffer, changes), changes);
  } finally {
    snap.release();
  }
}
