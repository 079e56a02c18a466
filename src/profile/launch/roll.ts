// The roll of threads that still owe a report: an empty file for each, in the launch's folder.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { threadId } from 'node:worker_threads';

export interface EnrolledThread {
  readonly pid: number;
  /** Node's number for it: 0 is the main thread. */
  readonly threadId: number;
}

const PATIENCE_MS = 3000;

/** Returns the function that takes this thread off the roll. */
export function enrol(folder: string): () => void {
  const path = join(folder, `${process.pid}-${threadId}.running`);
  try {
    writeFileSync(path, '');
  } catch {
    // The launcher has gone, and this process is a descendant that outlived it.
  }
  return () => rmSync(path, { force: true });
}

export function enrolledThreads(folder: string): EnrolledThread[] {
  return readdirSync(folder).flatMap((name) => {
    const match = /^(\d+)-(\d+)\.running$/.exec(name);
    return match ? [{ pid: Number(match[1]), threadId: Number(match[2]) }] : [];
  });
}

function isAlive({ pid }: EnrolledThread): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** After Ctrl-C a shell or npm may die at once, while the Node under it is still reporting. */
export async function awaitStragglers(folder: string): Promise<void> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  while (enrolledThreads(folder).some(isAlive) && performance.now() < deadlineMs) {
    await setTimeout(10);
  }
}
