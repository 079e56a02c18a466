// Reads a trace twice: first to check it and learn its names, then to hand out its events.
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { describe } from '../../base/describe.js';
import { BrokenTraceError } from './errors.js';
import type { TraceRecord } from './record.js';
import { readRecords } from './record-reader.js';
import { OpenSpans } from './spans.js';
import { Survey } from './survey.js';
import type { TraceEvent } from './trace-event.js';

export interface NumberedEvent {
  /** The place in the file of its first record, from 1. */
  readonly number: number;
  readonly event: TraceEvent;
}

async function* readFile(path: string, label: string): AsyncGenerator<NumberedEvent[]> {
  const survey = new Survey();
  for await (const records of readRecords(path, label)) {
    for (const record of records) survey.note(record);
  }
  const numbered = (record: TraceRecord) => ({
    number: record.number,
    event: survey.eventOf(record),
  });
  const spans = new OpenSpans();
  for await (const records of readRecords(path, label)) {
    const batch: NumberedEvent[] = [];
    for (const record of records) {
      const whole = record.phase === 'M' ? undefined : spans.add(record);
      if (whole) batch.push(numbered(whole));
    }
    yield batch;
  }
  yield spans.remaining().map(numbered);
}

/** Yields at least once, and only if the whole trace is sound. The path `-` is standard input. */
export async function* readTraceBatches(path: string): AsyncGenerator<NumberedEvent[]> {
  const label = path === '-' ? 'on standard input' : describe(path);
  const status = path === '-' ? undefined : await stat(path);
  if (status?.isDirectory()) throw new BrokenTraceError(`The trace ${label} is a folder.`);
  if (status?.isFile()) return yield* readFile(path, label);

  // A pipe can be read only once.
  const folder = await mkdtemp(join(tmpdir(), 'forkmark-'));
  try {
    const copy = join(folder, 'trace');
    await pipeline(status ? createReadStream(path) : process.stdin, createWriteStream(copy));
    yield* readFile(copy, label);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** The events of a trace-event JSON file, in the file's order. A span comes where it ends. */
export async function* readTrace(path: string): AsyncGenerator<TraceEvent> {
  for await (const batch of readTraceBatches(path)) for (const { event } of batch) yield event;
}
