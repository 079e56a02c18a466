import type { ChildProcess } from 'node:child_process';
import { createReadStream, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { orElse } from '../../base/errors.js';
import { guardAgainstOrphan } from '../../process/guard.js';

/** A detached child and all that it starts, none of which may outlive its trial. */
export class ProcessGroup {
  private leader: number | undefined;
  private readonly kill = () => this.signal('SIGKILL');

  constructor(private readonly abort?: AbortSignal) {
    abort?.addEventListener('abort', this.kill);
  }

  adopt(child: ChildProcess, pid: number): void {
    this.leader = pid;
    guardAgainstOrphan(child, { target: -pid });
    if (this.abort?.aborted) this.kill();
  }

  signal(name: NodeJS.Signals): void {
    const { leader } = this;
    // The signal fails if all of the group has ended.
    if (leader !== undefined) orElse(false, () => process.kill(-leader, name));
  }

  close(): void {
    this.abort?.removeEventListener('abort', this.kill);
    this.kill();
  }
}

export function tailOf(path: string, bytes: number): Promise<string> {
  return text(createReadStream(path, { start: Math.max(0, statSync(path).size - bytes) }));
}

/** Quotes the end of a process's standard error, as a sentence to append to a message. */
export async function lastWords(errorsPath: string): Promise<string> {
  const said = (await tailOf(errorsPath, 400)).trim().replace(/\s+/g, ' ');
  return said && ` Its last words: ${said}`;
}
