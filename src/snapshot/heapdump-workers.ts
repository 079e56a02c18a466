// How the preload reaches Workers, which get no signals. Each thread reports the Workers that it
// starts, so the main thread knows of nested ones too, and asks each in turn to write its own heap.
import * as timers from 'node:timers';
import * as timerPromises from 'node:timers/promises';
import { BroadcastChannel, threadId } from 'node:worker_threads';

// Taken now, because a test may install fake timers later.
const { setInterval, clearInterval } = timers;
const { setTimeout: sleep } = timerPromises;
const { bigint: nowNs } = process.hrtime;

const POLL_MS = 20;
const HEARTBEAT_MS = 500;
const MOST_SILENT_MS = 5000;

/** Writes this thread's heap, and resolves to a line for the user. It never rejects. */
export type Dump<Settings> = (settings: Settings) => Promise<string>;

/** `id` is a Worker's `threadId`. */
type Notice = { readonly id: number } & (
  | { readonly kind: 'started'; readonly parentId: number }
  | { readonly kind: 'exited' | 'listening' | 'writing' }
  | { readonly kind: 'asked'; readonly settings: unknown; readonly expiresNs: bigint }
  | { readonly kind: 'done'; readonly line: string }
);

/** Returns a function that posts to all other threads. The channel keeps no thread alive. */
function openChannel(hear: (notice: Notice) => void): (notice: Notice) => void {
  const channel = new BroadcastChannel('forkmark/heapdump');
  channel.onmessage = (event) => hear((event as { data: Notice }).data);
  channel.unref();
  return (notice) => channel.postMessage(notice);
}

function reportChildren(report: (notice: Notice) => void): void {
  process.on('worker', (worker) => {
    const id = worker.threadId;
    report({ kind: 'started', id, parentId: threadId });
    worker.once('exit', () => report({ kind: 'exited', id }));
  });
}

/** Call in a Worker. */
export function dumpWhenAsked<Settings>(dump: Dump<Settings>): void {
  const id = threadId;
  const post = openChannel(async (notice) => {
    // A Worker that was blocked must not start a clone long after it was reported as left out.
    if (notice.kind !== 'asked' || notice.id !== id || nowNs() > notice.expiresNs) return;
    const beat = () => post({ kind: 'writing', id });
    beat();
    const heartbeat = setInterval(beat, HEARTBEAT_MS);
    const line = await dump(notice.settings as Settings);
    clearInterval(heartbeat);
    post({ kind: 'done', id, line });
  });
  post({ kind: 'listening', id });
  reportChildren(post);
}

/** The main thread's view of the process's Workers. */
export class Workers {
  private readonly parentIds = new Map<number, number>();
  private readonly listening = new Set<number>();
  private readonly post = openChannel((notice) => this.hear(notice));
  /** Silence is counted in polls, so that a blocked main thread blames no Worker. */
  private awaited: { readonly id: number; silentMs: number } | undefined;

  constructor(private readonly say: (line: string) => void) {
    reportChildren((notice) => this.hear(notice));
  }

  /** Says one line for each Worker: its file, or why it has none. */
  async dumpEach(settings: unknown): Promise<void> {
    for (const id of [...this.parentIds.keys()]) {
      const reason = await this.ask(id, settings);
      if (reason !== undefined) this.say(`left out Worker ${id}: ${reason}.`);
    }
  }

  /** Resolves to the reason if the Worker gave no answer. */
  private async ask(id: number, settings: unknown): Promise<string | undefined> {
    if (this.parentIds.has(id) && !this.listening.has(id)) {
      return (
        'it has not loaded forkmark/heapdump, so any Workers of its own are left out too. ' +
        'One with its own execArgv needs the flag there, and one with `eval` needs --require'
      );
    }
    const expiresNs = nowNs() + BigInt(1e6 * (MOST_SILENT_MS - HEARTBEAT_MS));
    this.awaited = { id, silentMs: 0 };
    this.post({ kind: 'asked', id, settings, expiresNs });
    for (; this.awaited !== undefined; await sleep(POLL_MS)) {
      if (!this.parentIds.has(id)) return 'it has exited';
      this.awaited.silentMs += POLL_MS;
      if (this.awaited.silentMs > MOST_SILENT_MS)
        return `its event loop was blocked for ${MOST_SILENT_MS / 1000} s`;
    }
    return undefined;
  }

  private hear(notice: Notice): void {
    const { id } = notice;
    if (notice.kind === 'started') this.parentIds.set(id, notice.parentId);
    else if (notice.kind === 'listening') this.listening.add(id);
    else if (notice.kind === 'exited') this.forget(id);
    else if (notice.kind === 'done') this.say(notice.line);
    if (id !== this.awaited?.id) return;
    if (notice.kind === 'writing') this.awaited.silentMs = 0;
    else if (notice.kind === 'done') this.awaited = undefined;
  }

  /** A Worker's own Workers end with it, and it no longer reports that. */
  private forget(id: number): void {
    this.parentIds.delete(id);
    this.listening.delete(id);
    for (const [child, parent] of this.parentIds) if (parent === id) this.forget(child);
  }
}
