import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { checkOptionNames, matchName } from '../base/names.js';
import { readParameters } from '../base/parameters.js';
import { formatSize, GiB, parseSize, type Size } from '../base/sizes.js';
import {
  HEAP_LAYOUTS,
  type HeapLayout,
  MAX_DATA_SPACE_BYTES,
  MAX_OBJECT_SPACE_BYTES,
} from '../heap/memory.js';
import {
  bestCollector,
  COLLECTORS,
  type Collector,
  type CollectorName,
  chooseCollector,
  describeDefined,
} from './collectors.js';
import {
  type CollectorDefinition,
  defineCollector,
  isCollectorDefinition,
} from './defined/definition.js';
import { type Policy, readPolicy } from './policy.js';

type Nameable = CollectorName | 'snapshot';

export interface HeapOptions {
  /**
   * A collector's name, perhaps with a layout, as in `'copy:split'`, or what `defineCollector`
   * returns. The default is `copy` where it has a write watch, and otherwise `snapshot`.
   */
  readonly collector?: Nameable | `${Nameable}:${HeapLayout}` | CollectorDefinition;
  /** Values for the parameters that the collector declares. */
  readonly parameters?: Readonly<Record<string, number>>;
  /** The room for objects, bytes and strings, from 64 KiB to 20 GiB. Default 1 GiB. */
  readonly limit?: Size;
  /**
   * `split` keeps a shape's numbers apart, where no collection touches them. It is the default if
   * no collector is named, and otherwise `inline` is.
   */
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
  readonly collector: string;
  readonly descriptor: Collector;
  readonly parameters: Record<string, number>;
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
  'parameters',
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

/** `suffix` is what follows the colon in a collector's name, if it has one. */
function readLayout({ collector, layout }: HeapOptions, suffix: string | undefined): HeapLayout {
  const [named, given] = [suffix, layout].map((each) =>
    each === undefined ? undefined : matchName('layout', each, HEAP_LAYOUTS),
  );
  if (named && given && named !== given) {
    throw new InvalidArgumentError(
      `The collector ${describe(collector)} names its layout, so 'layout' cannot be '${given}'.`,
    );
  }
  return named ?? given ?? (collector === undefined ? 'split' : 'inline');
}

type Chosen = Pick<Settings, 'collector' | 'descriptor' | 'collectorNote'>;

function readDefinition(given: CollectorDefinition): Chosen {
  const definition = defineCollector(given);
  const descriptor = describeDefined(definition);
  return { collector: definition.name, descriptor, collectorNote: null };
}

function readCollector(given: unknown): Chosen {
  if (isCollectorDefinition(given)) return readDefinition(given);
  const { name, note } = given === undefined ? bestCollector() : chooseCollector(given);
  const descriptor = COLLECTORS[name];
  if (descriptor.definition) return readDefinition(descriptor.definition);
  return { collector: name, descriptor, collectorNote: note };
}

export function readOptions(options: HeapOptions): Settings {
  checkOptionNames('Heap', options, NAMES);
  const { collector } = options;
  const [name = collector, suffix] = typeof collector === 'string' ? collector.split(/:(.*)/s) : [];
  const stressed = !['', '0', 'false'].includes(process.env.FORKMARK_STRESS ?? '');
  const settings = {
    limitBytes: readLimit(options.limit),
    layout: readLayout(options, suffix),
    checked: flag('checked', options.checked, true),
    auto: flag('auto', options.auto, true),
    verify: flag('verify', options.verify, false),
    stress: flag('stress', options.stress, stressed),
    markThreads: readMarkThreads(options.markThreads),
    policy: readPolicy(options.policy),
    ...readCollector(name),
  };
  const owner = `collector ${describe(settings.collector)}`;
  const declared = settings.descriptor.definition?.parameters ?? {};
  return { ...settings, parameters: readParameters(owner, declared, options.parameters) };
}
