import { describe } from '../../base/describe.js';
import { messageOf } from '../../base/errors.js';
import { escapeControls } from '../../base/terminal-text.js';
import { BrokenTraceError } from './errors.js';
import { EventSplitter } from './event-splitter.js';
import { parseRecord, type TraceRecord } from './record.js';
import { readText } from './trace-text.js';

function placeOfFault(count: number, last: TraceRecord | undefined, open: string | undefined) {
  if (open === undefined) return last ? ` after event ${last.number} (${describe(last.name)})` : '';
  const name = /"name"\s*:\s*"((?:[^"\\]|\\.){0,200})"/.exec(open)?.[1];
  return ` at event ${count + 1} (${describe(name ?? open)})`;
}

/** The records of the file at `path`, in batches. Errors call the file `label`. */
export async function* readRecords(path: string, label: string): AsyncGenerator<TraceRecord[]> {
  let batch: TraceRecord[] = [];
  let count = 0;
  let last: TraceRecord | undefined;
  const splitter = new EventSplitter((json) => {
    const record = parseRecord(json, count + 1);
    count++;
    if (record) batch.push(record);
    last = record ?? last;
  });
  try {
    for await (const text of readText(path)) {
      splitter.push(text);
      yield batch;
      batch = [];
    }
    splitter.finish();
  } catch (cause) {
    if (cause instanceof Error && 'syscall' in cause) throw cause;
    const place = placeOfFault(count, last, splitter.openEvent);
    // JSON.parse quotes the file, control characters and all.
    const reason = escapeControls(messageOf(cause).replace(/\s+/g, ' '));
    throw new BrokenTraceError(`The trace ${label} is broken${place}: ${reason}.`, { cause });
  }
}
