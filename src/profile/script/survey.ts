import type { TraceRecord } from './record.js';
import type { TraceEvent } from './trace-event.js';

/** What an event needs from the rest of its trace: metadata may come last, as Node's does. */
export class Survey {
  readonly #processNames = new Map<number, string>();
  readonly #threadNames = new Map<number, Map<number, string>>();
  readonly #madeUpIds = new Map<string, number>();
  #endUs = -Infinity;

  note({ phase, name, pid, tid, timeUs, durationUs = 0, args }: TraceRecord): void {
    if (phase !== 'M') this.#endUs = Math.max(this.#endUs, timeUs + durationUs);
    else if (args.name == null) return;
    else if (name === 'process_name') this.#processNames.set(this.#idOf(pid), String(args.name));
    else if (name === 'thread_name') {
      const names = this.#threadNames.get(this.#idOf(pid)) ?? new Map<number, string>();
      this.#threadNames.set(this.#idOf(pid), names.set(this.#idOf(tid), String(args.name)));
    }
  }

  eventOf(record: TraceRecord): TraceEvent {
    const { name, category, phase, timeUs, durationUs, cpuUs, id, args } = record;
    const pid = this.#idOf(record.pid);
    const tid = this.#idOf(record.tid);
    const unfinished = durationUs === undefined && (phase === 'X' || phase === 'b');
    return {
      name,
      category,
      phase,
      pid,
      tid,
      processName: this.#processNames.get(pid) ?? defaultName('process', record.pid),
      threadName: this.#threadNames.get(pid)?.get(tid) ?? defaultName('thread', record.tid),
      timeUs,
      durationUs: unfinished ? this.#endUs - timeUs : (durationUs ?? 0),
      cpuUs,
      id,
      unfinished,
      args,
    };
  }

  /** A name in place of an id gets a negative one. */
  #idOf(owner: number | string): number {
    if (typeof owner === 'number') return owner;
    const id = this.#madeUpIds.get(owner) ?? -1 - this.#madeUpIds.size;
    this.#madeUpIds.set(owner, id);
    return id;
  }
}

function defaultName(kind: string, owner: number | string): string {
  return typeof owner === 'string' ? owner : `${kind} ${owner}`;
}
