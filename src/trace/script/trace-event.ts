/** One event of a trace. Every handler gets all of it. */
export interface TraceEvent {
  readonly name: string;
  /** The trace's `cat`, or ''. */
  readonly category: string;
  /**
   * The trace's `ph`: `X` for a span on a thread (also a `B` with its `E`), `b` for an async span
   * (with its `e`), `i` for an instant, `C` for a counter, `s`, `t` and `f` for a flow, and so on.
   */
  readonly phase: string;
  /** The process. Never a thread's id. */
  readonly pid: number;
  readonly tid: number;
  /** From the trace's metadata, wherever in the file that is. Else `process 12`, `thread 12`. */
  readonly processName: string;
  readonly threadName: string;
  /** When it began. */
  readonly timeUs: number;
  /** 0 for anything but a span. */
  readonly durationUs: number;
  /** The thread's CPU time within the span, if the trace has it. */
  readonly cpuUs: number | undefined;
  /** What ties flows and async spans together. */
  readonly id: string | undefined;
  /** A span whose end is not in the trace. It is taken to last until the trace ends. */
  readonly unfinished: boolean;
  readonly args: Readonly<Record<string, unknown>>;
}

export type TraceHandler = (event: TraceEvent) => unknown;

/** What a module for `forkmark script` may export. A promise from any of them is awaited. */
export interface TraceScript {
  begin?(): unknown;
  /** By event name. */
  readonly handlers?: Readonly<Record<string, TraceHandler>>;
  /** Gets each event that has no handler. */
  readonly unhandled?: TraceHandler;
  end?(): unknown;
}
