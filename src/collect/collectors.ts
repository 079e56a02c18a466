import { messageOf, UnsupportedError } from '../base/errors.js';
import { matchName } from '../base/names.js';
import { nativeHeap } from '../native/heap.js';
import type { CollectorDefinition } from './defined/definition.js';
import { generational } from './defined/generational.js';
import { incremental } from './defined/incremental.js';

/** A collector's descriptor: all that sets it apart from others on the same heap and sweeper. */
export interface Collector {
  /** The name under which its back end in native/collect registers. */
  readonly backend: string;
  readonly marks: 'concurrently' | 'in-place' | 'in-steps' | 'never';
  /** The code of a collector that marks in steps, which is written in TypeScript. */
  readonly definition?: CollectorDefinition;
  /** The memory that its frozen image takes: the pages written meanwhile, or all pages again. */
  readonly image?: 'written-pages' | 'mirror';
  /** The mutator logs each ref that it overwrites during a mark. */
  readonly barrier?: true;
  /** Its heap is a shared mapping, which a fork does not freeze and the mutator must merge. */
  readonly sharedArena?: true;
  /** The end of the message "it needs …", for a platform that lacks its back end. */
  readonly needs?: string;
  /** `forkmark bench` runs it unless told otherwise. */
  readonly benchedByDefault?: true;
}

const DESCRIPTORS = {
  stw: { backend: 'stw', marks: 'in-place', benchedByDefault: true },
  fork: {
    backend: 'fork',
    marks: 'concurrently',
    image: 'written-pages',
    needs: 'fork(), which Windows lacks',
    benchedByDefault: true,
  },
  remap: {
    backend: 'remap',
    marks: 'concurrently',
    image: 'written-pages',
    sharedArena: true,
    needs: 'Linux 5.13 or later',
  },
  pss: {
    backend: 'pss',
    marks: 'concurrently',
    image: 'written-pages',
    needs: 'PssCaptureSnapshot, from Windows 8.1',
  },
  copy: { backend: 'copy', marks: 'concurrently', image: 'mirror' },
  barrier: { backend: 'barrier', marks: 'concurrently', barrier: true, benchedByDefault: true },
  incremental: { backend: 'stw', marks: 'in-steps', definition: incremental },
  generational: { backend: 'stw', marks: 'in-steps', definition: generational },
  none: { backend: 'stw', marks: 'never' },
} as const satisfies Record<string, Collector>;

/** A collector that can really run. The name `snapshot` always resolves to one of these. */
export type CollectorName = keyof typeof DESCRIPTORS;

export const COLLECTORS: Readonly<Record<CollectorName, Collector>> = DESCRIPTORS;
export const COLLECTOR_NAMES = Object.keys(COLLECTORS) as readonly CollectorName[];

/** The collector against which the others are measured. */
export const BASELINE: CollectorName = 'stw';

/** Returns undefined for an unknown name, such as one from another version's results. */
export function collectorNamed(name: string): Collector | undefined {
  return Object.hasOwn(COLLECTORS, name) ? COLLECTORS[name as CollectorName] : undefined;
}

/** What `snapshot` means: the first of these that works. */
const SNAPSHOT_CHOICES: readonly CollectorName[] = [
  process.platform === 'win32' ? 'pss' : 'fork',
  'copy',
];

const proven = new Set<string>();

/** Why this machine cannot run the collector, or null if it can. */
export function whyUnavailable(name: CollectorName): string | null {
  const { backend, needs } = COLLECTORS[name];
  const native = nativeHeap();
  if (proven.has(backend)) return null;
  if (!native.backendNames().includes(backend)) return `it needs ${needs ?? 'another platform'}`;
  try {
    native.probeBackend(backend);
  } catch (thrown) {
    // An old system refuses the call itself. Any other failure, such as a limit, is its own cause.
    const hint = needs && /invalid argument|not (implemented|supported)/i.test(messageOf(thrown));
    return `its self-test failed (${messageOf(thrown)})${hint ? `; it needs ${needs}` : ''}`;
  }
  proven.add(backend);
  return null;
}

/** The collectors that this machine can run. */
export function availableCollectors(): CollectorName[] {
  return COLLECTOR_NAMES.filter((name) => whyUnavailable(name) === null);
}

/** The collector that a name means here. Throws if it is unknown or this machine lacks it. */
export function resolveCollector(given: unknown): CollectorName {
  const name = matchName('collector', given, ['snapshot', ...COLLECTOR_NAMES]);
  const choices = name === 'snapshot' ? SNAPSHOT_CHOICES : [name];
  const reasons: string[] = [];
  for (const choice of choices) {
    const reason = whyUnavailable(choice);
    if (reason === null) return choice;
    reasons.push(reason);
  }
  const others = availableCollectors().join(', ');
  throw new UnsupportedError(
    `The collector '${name}' cannot run here: ${reasons[0]}. ` +
      (others ? `These can: ${others}.` : 'Nor can any other.'),
  );
}

/** The collector that runs on this machine, with the reason if it was not the first choice. */
export interface Choice {
  readonly name: CollectorName;
  readonly note: string | null;
}

/** Chooses the collector without a barrier that has the shortest pauses on this machine. */
export function bestCollector(): Choice {
  // The probe runs each time, since a process can lose its write watch, as by `setuid`.
  let reason: string;
  try {
    reason = whyUnavailable('copy') ?? nativeHeap().probeBackend(COLLECTORS.copy.backend);
  } catch (thrown) {
    reason = messageOf(thrown);
  }
  const name = reason === '' ? 'copy' : resolveCollector('snapshot');
  return { name, note: name === 'copy' ? null : `'${name}' stands in for 'copy': ${reason}.` };
}

/** Returns a defined collector's descriptor. One that marks snapshots has the best back end. */
export function describeDefined(definition: CollectorDefinition): Collector {
  const { backend, image } = COLLECTORS[definition.snapshots ? bestCollector().name : BASELINE];
  return { backend, image, marks: 'in-steps', definition };
}

/** Returns the collector that a name means here, as `resolveCollector` does, with its note. */
export function chooseCollector(given: unknown): Choice {
  const name = matchName('collector', given, ['snapshot', ...COLLECTOR_NAMES]);
  return { name: resolveCollector(name), note: name === 'snapshot' ? snapshotNote() : null };
}

/** Why `snapshot` does not mean this platform's first choice, or null if it does. */
export function snapshotNote(): string | null {
  const [first, second] = SNAPSHOT_CHOICES;
  const reason = whyUnavailable(first);
  return reason === null ? null : `'snapshot' uses '${second}', not '${first}': ${reason}.`;
}
