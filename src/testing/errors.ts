import { ForkmarkError } from '../base/errors.js';
import type { RetainingStep } from '../graph/heap-graph.js';
import { pathLines, printable } from '../graph/path-text.js';
import type { ByteRange } from '../snapshot/frozen.js';
import { counted, listed } from './wording.js';

/** Survivors of one kind. */
export interface Leak {
  /** Their class or shape, or the name that was given to `track`. */
  readonly name: string;
  readonly count: number;
  /** From the root to the nearest of them. Empty if the heap snapshot shows no strong path. */
  readonly path: readonly RetainingStep[];
}

function leakText({ name, count, path }: Leak): string {
  const title = `${count} × ${printable(name)}`;
  if (path.length === 0) return `${title}, retained by something that V8's heap snapshot omits`;
  return [`${title}, retained by:`, ...pathLines(path)].join('\n  ');
}

// The details below are not enumerable, or test runners would print them again after the message.

export class LeakError extends ForkmarkError {
  declare readonly leaks: readonly Leak[];

  constructor(leaks: readonly Leak[]) {
    const total = leaks.reduce((sum, leak) => sum + leak.count, 0);
    super('ERR_LEAK', listed(`${counted(total, 'object')} leaked.`, leaks, leakText));
    Object.defineProperty(this, 'leaks', { value: leaks });
  }
}

export class BufferChangedError extends ForkmarkError {
  /** Counted from the start of the view. */
  declare readonly changes: readonly ByteRange[];

  constructor(message: string, changes: readonly ByteRange[]) {
    super('ERR_BUFFER_CHANGED', message);
    Object.defineProperty(this, 'changes', { value: changes });
  }
}
