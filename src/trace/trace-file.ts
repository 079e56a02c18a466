import { statSync } from 'node:fs';
import { ForkmarkError, messageOf } from '../base/errors.js';
import { formatSize, KiB, MiB } from '../base/sizes.js';
import { loadAddon } from '../native/addon.js';

interface NativeTraceFiles {
  openTraceFile(path: string, initial: string): void;
  extendTraceFile(path: string, tail: string, text: string): number;
  closeTraceFile(path: string): void;
}

/** One record of the trace-event format. */
export interface TraceRecord {
  readonly name: string;
  readonly ph: string;
  readonly pid: number;
  readonly tid: number;
  readonly ts: number;
  readonly [field: string]: unknown;
}

export class TraceFileError extends ForkmarkError {
  constructor(path: string, reason: string) {
    super('ERR_TRACE_FILE', `Cannot write the trace ${path}: ${reason}.`);
  }
}

/** Small, because the mutator's thread writes it out. */
const BUFFER_CHARACTERS = 32 * KiB;
const FLUSH_AFTER_MS = 100;
/** Viewers read a trace into one JavaScript string, which ends at 512 MiB. */
const LIMIT_BYTES = 500 * MiB;
const TAIL = '\n]}\n';

/** One thread's buffer in front of a shared file. The file is complete JSON after every flush. */
export class TraceFile {
  private readonly native = loadAddon<NativeTraceFiles>();
  private buffer = '';
  private timer: NodeJS.Timeout | undefined;
  private writing = true;

  /** `first` opens the list of events, if this is the thread that creates it. */
  constructor(
    readonly path: string,
    first: TraceRecord,
    private readonly limitBytes = LIMIT_BYTES,
  ) {
    try {
      if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
        throw new Error('it is not a regular file');
      }
      this.native.openTraceFile(path, `{"traceEvents":[\n${JSON.stringify(first)}${TAIL}`);
    } catch (thrown) {
      throw new TraceFileError(path, messageOf(thrown));
    }
  }

  add(record: TraceRecord): void {
    if (!this.writing) return;
    this.buffer += `,\n${JSON.stringify(record)}`;
    if (this.buffer.length >= BUFFER_CHARACTERS) this.flush();
    else this.timer ??= setTimeout(() => this.flush(), FLUSH_AFTER_MS).unref();
  }

  /** Never throws, since `alloc` may be on the stack: a failure ends the trace with a warning. */
  flush(): void {
    const text = this.buffer;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.buffer = '';
    if (text === '') return;
    try {
      const sizeBytes = this.native.extendTraceFile(this.path, TAIL, text);
      if (sizeBytes >= this.limitBytes) this.giveUp(`it has reached ${formatSize(sizeBytes)}`);
    } catch (thrown) {
      this.giveUp(messageOf(thrown));
    }
  }

  close(): void {
    this.flush();
    this.writing = false;
    this.native.closeTraceFile(this.path);
  }

  private giveUp(reason: string): void {
    this.writing = false;
    process.emitWarning(new TraceFileError(this.path, `${reason}; later events are left out`));
  }
}
