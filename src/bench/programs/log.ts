// The file to which a program's processes append one JSON object a line. Its instants are on the
// clock of `process.hrtime`.

import { appendFileSync, closeSync, openSync, readFileSync } from 'node:fs';
import { InvalidArgumentError, messageOf } from '../../base/errors.js';
import type { Cycle } from '../../collect/stats.js';
import type { ProgramCycle } from '../results/result.js';

type Pauses = Pick<Cycle, 'longestPauseMs' | 'totalPauseMs'>;

type Line = { readonly pid: number } & (
  | { readonly event: 'start'; readonly collector: string }
  | ({ readonly event: 'cycle' } & ProgramCycle)
  | ({ readonly event: 'exit' } & Pauses)
  | { readonly event: 'peak'; readonly residentBytes: number }
);

/** A socket, such as the journal's, cannot be opened by the name of its descriptor. */
function appendToUsersLog(path: string, text: string): void {
  const name = path.replace(/^\/dev\/stdout$/, '/dev/fd/1').replace(/^\/dev\/stderr$/, '/dev/fd/2');
  const descriptor = /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(name)?.[1];
  appendFileSync(descriptor === undefined ? path : Number(descriptor), text);
}

export function checkUsersLog(path: string | undefined): void {
  try {
    if (path) appendToUsersLog(path, '');
  } catch (cause) {
    throw new InvalidArgumentError(`Cannot write FORKMARK_LOG: ${messageOf(cause)}.`, { cause });
  }
}

export class ProgramLog {
  /** The collectors that announced themselves. */
  readonly collectors = new Set<string>();
  /** The processes that have loaded the library, and are not known to have ended. */
  readonly running = new Set<number>();
  readonly cycles: ProgramCycle[] = [];
  /** For each process that exited, the automatic pauses that belong to no cycle above. */
  readonly otherPauses: Pauses[] = [];
  /** The most that one of those processes had resident at its exit or before. */
  peakResidentBytes = 0;
  damagedLines = 0;
  private readonly clients = new Set<number>();
  private readonly descriptor: number;
  private unfinishedLine = '';

  /** `copyPath` is the log that the user asked for, which gets the library's lines too. */
  constructor(
    readonly path: string,
    private readonly copyPath?: string,
  ) {
    checkUsersLog(copyPath);
    this.descriptor = openSync(path, 'wx+');
  }

  /** Takes in what was written since the last call. */
  read(): void {
    const lines = (this.unfinishedLine + readFileSync(this.descriptor, 'utf8')).split('\n');
    this.unfinishedLine = lines.pop() ?? '';
    for (const line of lines) {
      try {
        const parsed: Line = JSON.parse(line);
        this.take(parsed);
        if (this.copyPath && parsed.event !== 'peak') appendToUsersLog(this.copyPath, `${line}\n`);
      } catch {
        this.damagedLines++;
      }
    }
  }

  close(): void {
    if (this.unfinishedLine !== '') this.damagedLines++;
    closeSync(this.descriptor);
  }

  private take(line: Line): void {
    // A child of fork() has the library without having started it.
    if (line.event !== 'peak' && !this.clients.has(line.pid)) {
      this.clients.add(line.pid);
      this.running.add(line.pid);
    }
    if (line.event === 'start') this.collectors.add(line.collector);
    if (line.event === 'exit') this.otherPauses.push(line);
    if (line.event === 'cycle') {
      const { event: _, ...cycle } = line;
      this.cycles.push(cycle);
    }
    if (line.event === 'peak' && this.clients.has(line.pid)) {
      this.peakResidentBytes = Math.max(this.peakResidentBytes, line.residentBytes);
    }
  }
}
