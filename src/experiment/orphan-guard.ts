import type { ChildProcess } from 'node:child_process';
import { postGuard } from '../base/guard.js';

/**
 * Ends `child` if this process dies first. A child that hangs cannot notice that for itself, and a
 * thread to do so would count in its memory. A negative `target` ends that process group.
 * On Windows, Node already puts its children in a job that ends with it.
 */
export function guardAgainstOrphan(child: ChildProcess, target = child.pid): void {
  if (target !== undefined) child.once('exit', postGuard('kill -9 "$1"', `${target}`));
}
