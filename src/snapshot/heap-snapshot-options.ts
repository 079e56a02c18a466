import { fileURLToPath } from 'node:url';
import { threadId } from 'node:worker_threads';
import { describe } from '../base/describe.js';
import { InvalidArgumentError, orElse } from '../base/errors.js';
import { checkOptionNames } from '../base/names.js';
import { parseSize, type Size } from '../base/sizes.js';

export interface HeapSnapshotOptions {
  /** Ends the clone and rejects with the signal's reason. No file is left. */
  readonly signal?: AbortSignal;
  /** Where no clone can do the work, let V8 do it on this thread. Default: false. */
  readonly allowBlocking?: boolean;
  /** The most that the clone may take, such as `'2GiB'`. Default and ceiling: most of what is free. */
  readonly maxMemory?: Size;
  /** How often a clone that hangs is replaced. Default: 7. */
  readonly retries?: number;
  /** For the whole call, up to 24 days. Default: 30 minutes. */
  readonly timeoutMs?: number;
  /** As for `v8.writeHeapSnapshot`. */
  readonly exposeInternals?: boolean;
  /** As for `v8.writeHeapSnapshot`. */
  readonly exposeNumericValues?: boolean;
}

type Rule = readonly [expected: string, holds: (value: unknown) => boolean];

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean'];
const RULES: Readonly<Record<keyof HeapSnapshotOptions, Rule>> = {
  signal: ['an AbortSignal', (value) => typeof Object(value).addEventListener === 'function'],
  allowBlocking: FLAG,
  maxMemory: ["a size above 0, such as '2GiB'", (value) => orElse(0, () => parseSize(value)) > 0],
  retries: ['a whole number', (value) => Number.isInteger(value) && (value as number) >= 0],
  timeoutMs: [
    `above 0 and at most ${LONGEST_TIMER_MS}`,
    (value) => typeof value === 'number' && value > 0 && value <= LONGEST_TIMER_MS,
  ],
  exposeInternals: FLAG,
  exposeNumericValues: FLAG,
};

export function checkOptions(options: HeapSnapshotOptions): void {
  checkOptionNames('writeHeapSnapshot()', options, Object.keys(RULES));
  for (const [name, value] of Object.entries(options)) {
    const [expected, holds] = RULES[name as keyof HeapSnapshotOptions];
    if (value === undefined || holds(value)) continue;
    throw new InvalidArgumentError(
      `The option '${name}' must be ${expected}, not ${describe(value)}.`,
    );
  }
}

let sequence = 0;

/** In the pattern of Node's own: `Heap.20250131.235959.PID.THREAD.001.heapsnapshot`. */
export function defaultFileName(): string {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000);
  const time = local.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '.');
  const count = String(++sequence).padStart(3, '0');
  return `Heap.${time}.${process.pid}.${threadId}.${count}.heapsnapshot`;
}

export function pathOf(given: unknown): string {
  if (given === undefined) return defaultFileName();
  if (given instanceof URL && given.protocol === 'file:') return fileURLToPath(given);
  const path = Buffer.isBuffer(given) ? given.toString() : given;
  if (typeof path === 'string' && path !== '' && !path.includes('\0')) return path;
  throw new InvalidArgumentError(
    `writeHeapSnapshot() takes a path or a file: URL first, not ${describe(given)}.`,
  );
}
