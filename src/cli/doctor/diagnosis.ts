import { release } from 'node:os';
import { messageOf } from '../../base/errors.js';
import { MiB } from '../../base/sizes.js';
import type { CollectorName } from '../../collect/collectors.js';
import {
  BASELINE,
  COLLECTOR_NAMES,
  COLLECTORS,
  resolveCollector,
  snapshotNote,
  whyUnavailable,
} from '../../collect/collectors.js';
import { Heap } from '../../heap.js';
import { loadAddon } from '../../native/addon.js';
import { libgcFolder, whyNoLibgc } from '../../native/libgc.js';
import { type Probe, probeSystem } from '../../native/probes.js';
import { readSettings, type Setting } from './settings.js';

export interface CollectorStatus {
  readonly name: CollectorName;
  readonly available: boolean;
  readonly reason: string | null;
  /** Why it is slower here than it could be. */
  readonly note: string | null;
}

export interface Diagnosis {
  readonly node: string;
  readonly platform: string;
  readonly addon: { readonly loaded: boolean; readonly error: string | null };
  /** What the name `snapshot` means here; null where no heap can be opened. */
  readonly snapshot: { readonly collector: CollectorName; readonly note: string | null } | null;
  readonly collectors: readonly CollectorStatus[];
  /** The folder for `LD_LIBRARY_PATH`, or why there is none. */
  readonly libgc: { readonly folder: string | null; readonly reason: string | null };
  readonly probes: readonly Probe[];
  readonly probeError: string | null;
  readonly settings: readonly Setting[];
}

function addonError(): string | null {
  try {
    loadAddon();
    return null;
  } catch (thrown) {
    return messageOf(thrown);
  }
}

function reasonWithoutAddon(name: CollectorName, probes: readonly Probe[]): string {
  const { backend, needs } = COLLECTORS[name];
  if (needs === undefined) return 'the addon is not built; nothing else is missing';
  if (probes.length === 0) return `the addon is not built, and it also needs ${needs}`;
  const own = probes.filter((probe) => probe.neededBy.includes(backend));
  const supported = own.length > 0 && own.every((probe) => probe.works);
  return supported ? 'the addon is not built; the OS has what it needs' : `it needs ${needs}`;
}

function noteOn(collector: CollectorName): string | null {
  const heap = new Heap({ collector, limit: MiB, auto: false });
  const { collectorNote } = heap.stats();
  heap.close();
  return collectorNote;
}

export function diagnose(): Diagnosis {
  const error = addonError();
  const { probes, error: probeError } = probeSystem();
  const noLibgc = whyNoLibgc();
  const opensHeaps = error === null && whyUnavailable(BASELINE) === null;
  return {
    node: process.versions.node,
    platform: `${process.platform} ${release()} ${process.arch}`,
    addon: { loaded: error === null, error },
    snapshot: opensHeaps ? { collector: resolveCollector('snapshot'), note: snapshotNote() } : null,
    collectors: COLLECTOR_NAMES.map((name) => {
      const reason = error === null ? whyUnavailable(name) : reasonWithoutAddon(name, probes);
      return {
        name,
        available: reason === null,
        reason,
        note: reason === null ? noteOn(name) : null,
      };
    }),
    libgc: { folder: noLibgc === null ? libgcFolder() : null, reason: noLibgc },
    probes,
    probeError,
    settings: readSettings(),
  };
}
