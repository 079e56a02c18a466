import { messageOf, UnsupportedError } from '../base/errors.js';
import { matchName } from '../base/names.js';
import type { CollectorName } from '../measure/cycle.js';
import { type BackendName, nativeHeap } from '../native/heap.js';

/** All collectors share one heap, marker and sweeper. This is everything in which they differ. */
export interface Collector {
  readonly backend: BackendName;
  readonly marks: 'concurrently' | 'in-place' | 'never';
  /** Logs each ref that is overwritten while it marks. */
  readonly barrier?: true;
  /** Its heap is a shared mapping, which a fork does not freeze. */
  readonly sharedArena?: true;
  /** Completes "it needs …" where its back end is not built. */
  readonly needs?: string;
}

export const COLLECTORS: Readonly<Record<CollectorName, Collector>> = {
  stw: { backend: 'stw', marks: 'in-place' },
  fork: { backend: 'fork', marks: 'concurrently', needs: 'fork(), which Windows lacks' },
  remap: {
    backend: 'remap',
    marks: 'concurrently',
    sharedArena: true,
    needs: 'Linux 5.13 or later',
  },
  pss: { backend: 'pss', marks: 'concurrently', needs: 'PssCaptureSnapshot, from Windows 8.1' },
  copy: { backend: 'copy', marks: 'concurrently' },
  barrier: { backend: 'barrier', marks: 'concurrently', barrier: true },
  none: { backend: 'stw', marks: 'never' },
};

export const COLLECTOR_NAMES = Object.keys(COLLECTORS) as readonly CollectorName[];

/** What `snapshot` means: the first of these that works. */
const SNAPSHOT_CHOICES: readonly CollectorName[] = [
  process.platform === 'win32' ? 'pss' : 'fork',
  'copy',
];

const proven = new Set<BackendName>();

/** Why this machine cannot run the collector, or null if it can. */
export function whyUnavailable(name: CollectorName): string | null {
  const { backend, needs } = COLLECTORS[name];
  const native = nativeHeap();
  if (proven.has(backend)) return null;
  if (!native.backendNames().includes(backend)) return `it needs ${needs ?? 'another platform'}`;
  try {
    native.probeBackend(backend);
  } catch (thrown) {
    return `its self-test failed (${messageOf(thrown)})${needs ? `; it needs ${needs}` : ''}`;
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
  const chosen = choices.find((choice) => whyUnavailable(choice) === null);
  if (chosen !== undefined) return chosen;
  throw new UnsupportedError(
    `The collector '${name}' cannot run here: ${whyUnavailable(choices[0])}. ` +
      `These can: ${availableCollectors().join(', ')}.`,
  );
}

/** Why `snapshot` does not mean this platform's first choice, or null if it does. */
export function snapshotNote(): string | null {
  const [first, second] = SNAPSHOT_CHOICES;
  const reason = whyUnavailable(first);
  return reason === null ? null : `'snapshot' uses '${second}', not '${first}': ${reason}.`;
}
