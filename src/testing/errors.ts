import { ForkmarkError } from '../base/errors.js';
import type { RetainingStep } from '../graph/heap-graph.js';
import { pathLines, printable } from '../graph/path-text.js';

/** Survivors of one kind. */
export interface Leak {
  /** Their class or shape, or the name that was given to `track`. */
  readonly name: string;
  readonly count: number;
  /** From the root to the nearest of them. Empty if the heap snapshot shows no strong path. */
  readonly path: readonly RetainingStep[];
}

const SHOWN_LEAKS = 5;

function leakText({ name, count, path }: Leak): string {
  const title = `${count} × ${printable(name)}`;
  if (path.length === 0) return `${title}, retained by something that V8's heap snapshot omits`;
  return [`${title}, retained by:`, ...pathLines(path)].join('\n  ');
}

export class LeakError extends ForkmarkError {
  declare readonly leaks: readonly Leak[];

  constructor(leaks: readonly Leak[]) {
    const total = leaks.reduce((sum, leak) => sum + leak.count, 0);
    const parts = leaks.slice(0, SHOWN_LEAKS).map(leakText);
    if (leaks.length > SHOWN_LEAKS) parts.push(`… and ${leaks.length - SHOWN_LEAKS} more kinds`);
    const title = `${total} ${total === 1 ? 'object' : 'objects'} leaked.`;
    super('ERR_LEAK', [title, ...parts].join('\n\n'));
    // Not enumerable, or test runners would print it all again below the message.
    Object.defineProperty(this, 'leaks', { value: leaks });
  }
}
