// Reads a trace twice: first to check it and learn its names, then to hand out its events.
import { closeSync, createReadStream, openSync, read, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import type { Readable } from 'node:stream';
import { describe } from '../../base/describe.js';
import { ForkmarkError, FormatError, fileError } from '../../base/errors.js';
import { mapKey } from '../../base/map-key.js';
import { CHUNK_BYTES, type Chunks } from '../../formats/text.js';
import { openScratchFile } from '../../process/scratch.js';
import type { TraceRecord } from './record.js';
import { Spans } from './spans.js';
import type { TraceEvent } from './trace-event.js';
import { TraceParser } from './trace-parser.js';

/** With the place in the file of its first record, from 1. */
export type NumberedEvent = readonly [number: number, event: TraceEvent];

/** What an event needs from the rest of its trace: metadata may come last, as Node's does. */
class Survey {
  private readonly names = new Map<number | string, string>();
  private readonly madeUpIds = new Map<string, number>();
  private endUs = -Infinity;

  note({ phase, name, pid, tid, timeUs, durationUs = 0, args }: TraceRecord): void {
    if (phase !== 'M') this.endUs = Math.max(this.endUs, timeUs + durationUs);
    else if (args.name === undefined || typeof args.name === 'object') return;
    else if (name === 'process_name') this.names.set(this.idOf(pid), String(args.name));
    else if (name === 'thread_name') {
      this.names.set(`${this.idOf(pid)} ${this.idOf(tid)}`, String(args.name));
    }
  }

  eventOf(record: TraceRecord): NumberedEvent {
    const { name, category, phase, timeUs, cpuUs, id, args } = record;
    const [pid, tid] = [this.idOf(record.pid), this.idOf(record.tid)];
    const processName = this.names.get(pid) ?? defaultName('process', record.pid);
    const threadName = this.names.get(`${pid} ${tid}`) ?? defaultName('thread', record.tid);
    const unfinished = record.durationUs === undefined && (phase === 'X' || phase === 'b');
    const durationUs = unfinished ? this.endUs - timeUs : (record.durationUs ?? 0);
    const event = {
      name,
      category,
      phase,
      pid,
      tid,
      processName,
      threadName,
      timeUs,
      durationUs,
      cpuUs,
      id,
      unfinished,
      args,
    };
    return [record.number, event];
  }

  /** A name in place of an id gets a negative one. */
  private idOf(owner: number | string): number {
    if (typeof owner === 'number') return owner;
    const id = this.madeUpIds.get(mapKey(owner)) ?? -1 - this.madeUpIds.size;
    this.madeUpIds.set(mapKey(owner), id);
    return id;
  }
}

const defaultName = (kind: string, owner: number | string): string =>
  typeof owner === 'string' ? owner : `${kind} ${owner}`;

/** A pipe can be read only once, so the first pass copies what it has taken. */
async function* copying(pipe: Chunks, copy: number): Chunks {
  for await (const chunk of pipe) {
    try {
      writeFileSync(copy, chunk);
    } catch (cause) {
      throw fileError(`copy the trace to the temporary folder ${tmpdir()}`, cause);
    }
    yield chunk;
  }
}

/** Yields at least once, and only if the whole trace is sound. The path `-` is standard input. */
export async function* readTrace(
  path: string,
  warn: (warning: string) => void,
): AsyncGenerator<NumberedEvent[]> {
  const label = `trace ${path === '-' ? 'on standard input' : describe(path)}`;
  const [survey, spans] = [new Survey(), new Spans()];
  let fd: number | undefined;
  let pipe: Readable | undefined;
  let file: TraceParser | undefined;
  // Both passes share the descriptor, which a stream would close when it is left early.
  const fs = { read, close: (_: number, done: () => void) => done() };
  const reread = () =>
    new TraceParser(createReadStream('', { fd, fs, start: 0, highWaterMark: CHUNK_BYTES }));
  try {
    if (path === '-') pipe = process.stdin;
    else if (!statSync(path).isFile()) pipe = createReadStream('', { fd: openSync(path, 'r') });
    fd = pipe ? openScratchFile() : openSync(path, 'r');
    file = pipe ? new TraceParser(copying(pipe, fd)) : reread();
    for await (const records of file.records()) {
      for (const record of records) survey.note(record);
      for (const record of records) spans.survey(record);
    }
    if (file.truncation)
      warn(`The ${label} is cut off${file.place}: ${file.truncation} Every whole event is read.`);
    for await (const records of reread().records()) {
      const whole = records.flatMap((record) => (record.phase !== 'M' && spans.add(record)) || []);
      yield whole.map((record) => survey.eventOf(record));
    }
    yield spans.remaining().map((record) => survey.eventOf(record));
  } catch (cause) {
    if (cause instanceof ForkmarkError) throw cause;
    if (!(cause instanceof FormatError)) throw fileError(`read the ${label}`, cause);
    const place = cause.message.startsWith('at event') ? ' ' : `${file?.place}: `;
    throw new ForkmarkError('ERR_BROKEN_TRACE', `The ${label} is broken${place}${cause.message}`);
  } finally {
    pipe?.destroy();
    if (fd !== undefined) closeSync(fd);
  }
}
