import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { checkOptionNames, matchName } from '../base/names.js';
import { formatSize, GiB, parseSize, type Size } from '../base/sizes.js';
import {
  HEAP_LAYOUTS,
  type HeapLayout,
  MAX_DATA_SPACE_BYTES,
  MAX_OBJECT_SPACE_BYTES,
} from '../heap/memory.js';
import type { CollectorName } from './collectors.js';
import { COLLECTOR_NAMES, resolveCollector, snapshotNote } from './collectors.js';
import { type Policy, readPolicy } from './policy.js';

export interface HeapOptions {
  /** Default `snapshot`: `fork` on POSIX; `pss` on Windows, or else `copy`. */
  readonly collector?: CollectorName | 'snapshot';
  /** The room for objects, bytes and strings, from 64 KiB to 20 GiB. Default 1 GiB. */
  readonly limit?: Size;
  /** Default `inline`. `split` keeps a shape's numbers apart, where no collection touches them. */
  readonly layout?: HeapLayout;
  /** Default true: a wrong shape, a bad index or a freed ref throws. */
  readonly checked?: boolean;
  /** Default true: every turn of the event loop is a safepoint. */
  readonly auto?: boolean;
  /** Retraces each capture with an independent marker, and compares. Slow. */
  readonly verify?: boolean;
  /** Collects at every safepoint, poisons what is freed and delays its reuse. Very slow. */
  readonly stress?: boolean;
  /** Threads that share a mark, from 1 (the default) to 16. */
  readonly markThreads?: number;
  /** When a cycle starts. Default `policies.latest()`. */
  readonly policy?: Policy;
}

export interface Settings {
  readonly collector: CollectorName;
  readonly collectorNote: string | null;
  readonly limitBytes: number;
  readonly layout: HeapLayout;
  readonly checked: boolean;
  readonly auto: boolean;
  readonly verify: boolean;
  readonly stress: boolean;
  readonly markThreads: number;
  readonly policy: Policy;
}

const NAMES = [
  'collector',
  'limit',
  'layout',
  'checked',
  'auto',
  'verify',
  'stress',
  'markThreads',
  'policy',
];
const LEAST_LIMIT_BYTES = 2 * Layout.BlockBytes;
const MOST_LIMIT_BYTES = MAX_OBJECT_SPACE_BYTES + MAX_DATA_SPACE_BYTES;

function flag(name: string, value: unknown, otherwise: boolean): boolean {
  if (value === undefined || typeof value === 'boolean') return value ?? otherwise;
  throw new InvalidArgumentError(
    `The option '${name}' must be true or false, not ${describe(value)}.`,
  );
}

function readLimit(limit: unknown = GiB): number {
  const bytes = parseSize(limit, 'limit');
  if (bytes >= LEAST_LIMIT_BYTES && bytes <= MOST_LIMIT_BYTES) return bytes;
  throw new InvalidArgumentError(
    `The limit must be from ${formatSize(LEAST_LIMIT_BYTES)} to ${formatSize(MOST_LIMIT_BYTES)}, ` +
      `not ${formatSize(bytes)}.`,
  );
}

function readMarkThreads(count = 1): number {
  if (Number.isInteger(count) && count >= 1 && count <= Layout.MaxMarkThreads) return count;
  throw new InvalidArgumentError(
    `The option 'markThreads' must be a whole number from 1 to ${Layout.MaxMarkThreads}, ` +
      `not ${describe(count)}.`,
  );
}

export function readOptions(options: HeapOptions): Settings {
  checkOptionNames('Heap', options, NAMES);
  const { collector = 'snapshot', layout = 'inline' } = options;
  const asked = matchName('collector', collector, ['snapshot', ...COLLECTOR_NAMES]);
  const stressed = !['', '0', 'false'].includes(process.env.FORKMARK_STRESS ?? '');
  return {
    limitBytes: readLimit(options.limit),
    layout: matchName('layout', layout, HEAP_LAYOUTS),
    checked: flag('checked', options.checked, true),
    auto: flag('auto', options.auto, true),
    verify: flag('verify', options.verify, false),
    stress: flag('stress', options.stress, stressed),
    markThreads: readMarkThreads(options.markThreads),
    policy: readPolicy(options.policy),
    collector: resolveCollector(asked),
    collectorNote: asked === 'snapshot' ? snapshotNote() : null,
  };
}
