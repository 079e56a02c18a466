// Joins the record that begins a span with the one that ends it.
import type { TraceRecord } from './record.js';

/** By the phase that ends a span, the one that began it. `S` and `F` are the old `b` and `e`. */
const BEGUN_BY: Record<string, string | undefined> = { E: 'B', e: 'b', F: 'S' };
const BEGINNINGS = new Set(Object.values(BEGUN_BY));

function keyOf(record: TraceRecord, beginning: string): string {
  if (beginning === 'B') return `B\0${record.pid}\0${record.tid}`;
  return `${beginning}\0${record.category}\0${record.idScope}\0${record.id}`;
}

/** An async span may end anywhere, but Node's threads reuse one another's ids: the nearest wins. */
function indexOfBeginning(open: readonly TraceRecord[], end: TraceRecord): number {
  if (end.phase === 'E') return open.length - 1;
  const named = (begin: TraceRecord) => end.name === '' || begin.name === end.name;
  const inProcess = (begin: TraceRecord) => named(begin) && begin.pid === end.pid;
  const onThread = (begin: TraceRecord) => inProcess(begin) && begin.tid === end.tid;
  for (const matches of [onThread, inProcess, named]) {
    const index = open.findLastIndex(matches);
    if (index >= 0) return index;
  }
  return -1;
}

const asSpan = (begin: TraceRecord): TraceRecord => ({
  ...begin,
  phase: begin.phase === 'B' ? 'X' : 'b',
});

function join(begin: TraceRecord, end: TraceRecord): TraceRecord {
  const cpuUs = (end.threadTimeUs ?? Number.NaN) - (begin.threadTimeUs ?? Number.NaN);
  return {
    ...asSpan(begin),
    durationUs: Math.max(0, end.timeUs - begin.timeUs),
    cpuUs: end.phase === 'E' && cpuUs >= 0 ? cpuUs : undefined,
    args: { ...begin.args, ...end.args },
  };
}

export class OpenSpans {
  readonly #open = new Map<string, TraceRecord[]>();

  /** What `record` completes: a span, itself, or nothing yet. An end with no beginning is itself. */
  add(record: TraceRecord): TraceRecord | undefined {
    if (BEGINNINGS.has(record.phase)) {
      const key = keyOf(record, record.phase);
      if (!this.#open.get(key)?.push(record)) this.#open.set(key, [record]);
      return undefined;
    }
    const beginning = BEGUN_BY[record.phase];
    if (beginning === undefined) return record;
    const key = keyOf(record, beginning);
    const open = this.#open.get(key) ?? [];
    const index = indexOfBeginning(open, record);
    if (index < 0) return record;
    const [begin] = open.splice(index, 1);
    if (open.length === 0) this.#open.delete(key);
    return join(begin, record);
  }

  /** The spans that never ended, in the file's order. They have no duration. */
  remaining(): TraceRecord[] {
    return [...this.#open.values()]
      .flat()
      .sort((a, b) => a.number - b.number)
      .map(asSpan);
  }
}
