// Joins the record that begins a span with the one that ends it. A *lane* holds the records that
// may join: those of one thread, or the async ones of one id.
import { mapKey } from '../../base/map-key.js';
import type { TraceRecord } from './record.js';

/** By phase, the one that begins such a span. `S` and `F` are the old `b` and `e`. */
const BEGINNING: Record<string, string> = { B: 'B', E: 'B', b: 'b', e: 'b', S: 'S', F: 'S' };

const begins = ({ phase }: TraceRecord): boolean => BEGINNING[phase] === phase;

function laneOf({ phase, pid, tid, category, idScope, id }: TraceRecord): string | undefined {
  const kind = BEGINNING[phase];
  return kind && mapKey(kind === 'B' ? `B${pid}\0${tid}` : `${kind}${category}\0${idScope}\0${id}`);
}

/**
 * Where an end looks for its beginning, nearest first. An async span may end anywhere, but Node's
 * threads reuse one another's ids.
 */
function keysOf({ phase, pid, tid }: TraceRecord, name: string): string[] {
  if (BEGINNING[phase] === 'B') return name === '' ? [''] : [mapKey(name), ''];
  return [`2${pid}\0${tid}\0${name}`, `1${pid}\0${name}`, `0${name}`].map(mapKey);
}

function spanOf(begin: TraceRecord, end?: TraceRecord): TraceRecord {
  const cpuUs = (end?.threadTimeUs ?? Number.NaN) - (begin.threadTimeUs ?? Number.NaN);
  return {
    ...begin,
    phase: begin.phase === 'B' ? 'X' : 'b',
    durationUs: end && Math.max(0, end.timeUs - begin.timeUs),
    cpuUs: end?.phase === 'E' && cpuUs >= 0 ? cpuUs : undefined,
    args: { ...begin.args, ...end?.args },
  };
}

/** The open spans of a lane. */
class Lane {
  /** The latest ones. Nearly always an end belongs to the last of these. */
  private readonly recent: TraceRecord[] = [];
  /** The others, each in a stack for every key that may find it. Ended ones go when on top. */
  private index: { open: Set<TraceRecord>; stacks: Map<string, TraceRecord[]> } | undefined;

  get isEmpty(): boolean {
    return this.recent.length === 0 && !this.index?.open.size;
  }

  get open(): TraceRecord[] {
    return [...(this.index?.open ?? []), ...this.recent];
  }

  begin(record: TraceRecord): void {
    this.recent.push(record);
  }

  end(record: TraceRecord): TraceRecord | undefined {
    const last = this.recent.at(-1);
    const onThread = last?.pid === record.pid && last.tid === record.tid;
    if (onThread && (record.name === '' || record.name === last.name)) return this.recent.pop();
    this.index ??= { open: new Set(), stacks: new Map() };
    const { open, stacks } = this.index;
    for (const begin of this.recent.splice(0)) {
      open.add(begin);
      for (const key of new Set([...keysOf(begin, begin.name), ...keysOf(begin, '')])) {
        if (!stacks.get(key)?.push(begin)) stacks.set(key, [begin]);
      }
    }
    for (const key of keysOf(record, record.name)) {
      for (const stack = stacks.get(key) ?? []; stack.length > 0; ) {
        const begin = stack.pop() as TraceRecord;
        if (open.delete(begin)) return begin;
      }
    }
    return undefined;
  }
}

export class Spans {
  private readonly progress = new Map<string, { timeUs: number; open: number }>();
  private readonly disordered = new Set<string>();
  private readonly held: TraceRecord[] = [];
  private readonly lanes = new Map<string, Lane>();

  /** The first pass, which finds the lanes whose records are out of time order. */
  survey(record: TraceRecord): void {
    const lane = laneOf(record);
    if (lane === undefined) return;
    const last = this.progress.get(lane);
    if (last && record.timeUs < last.timeUs) this.disordered.add(lane);
    const open = (last?.open ?? 0) + (begins(record) ? 1 : -1);
    // Ids are too many to remember once their spans have ended.
    if (open === 0 && record.phase !== 'E' && !begins(record)) this.progress.delete(lane);
    else this.progress.set(lane, { timeUs: record.timeUs, open });
  }

  /** What `record` completes: a span, itself, or nothing yet. An end with no beginning is itself. */
  add(record: TraceRecord): TraceRecord | undefined {
    const key = laneOf(record);
    if (key === undefined) return record;
    if (this.disordered.has(key)) return void this.held.push(record);
    const lane = this.lanes.get(key) ?? new Lane();
    const begin = begins(record) ? void lane.begin(record) : lane.end(record);
    if (lane.isEmpty) this.lanes.delete(key);
    else this.lanes.set(key, lane);
    if (begin) return spanOf(begin, record);
    return begins(record) ? undefined : record;
  }

  /** The spans of disordered lanes, and then those that never ended, which have no duration. */
  remaining(): TraceRecord[] {
    this.disordered.clear();
    const sorted = this.held.sort((a, b) => a.timeUs - b.timeUs).flatMap((r) => this.add(r) ?? []);
    const open = [...this.lanes.values()].flatMap((lane) => lane.open);
    return sorted.concat(open.sort((a, b) => a.number - b.number).map((begin) => spanOf(begin)));
  }
}
