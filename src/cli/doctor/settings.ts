import { readFileSync } from 'node:fs';
import { Layout } from '../../base/layout.js';
import { usableCores } from '../../process/container.js';

export interface Setting {
  readonly name: string;
  readonly value: string;
  readonly ok: boolean;
  /** What it affects. */
  readonly matters: string;
}

interface KernelSetting {
  readonly name: string;
  readonly path: string;
  readonly isOk: (value: string) => boolean;
  readonly matters: string;
}

const HUGE_PAGES = '/sys/kernel/mm/transparent_hugepage';

const KERNEL_SETTINGS: readonly KernelSetting[] = [
  {
    name: 'transparent huge pages',
    path: `${HUGE_PAGES}/enabled`,
    isOk: (value) => value !== 'never',
    matters: "with 'never', fork's pause is many times longer",
  },
  {
    name: 'bytes in a huge page',
    path: `${HUGE_PAGES}/hpage_pmd_size`,
    isOk: (value) => Number(value) <= Layout.ChunkBytes,
    matters: "above 2 MiB a heap runs on small pages, and fork's pause is longer",
  },
  {
    name: 'huge pages for shared memory',
    path: `${HUGE_PAGES}/shmem_enabled`,
    isOk: (value) => value !== 'deny',
    matters: "with 'deny', a remap heap runs on small pages",
  },
  {
    name: 'vm.overcommit_memory',
    path: '/proc/sys/vm/overcommit_memory',
    isOk: (value) => value !== '2',
    matters: 'with 2, reserved addresses count as memory, so opening a heap or forking may fail',
  },
  {
    name: 'vm.max_map_count',
    path: '/proc/sys/vm/max_map_count',
    isOk: (value) => Number(value) >= 10_000,
    matters: 'each heap takes about 20 mappings',
  },
];

function readKernelSetting({ name, path, isOk, matters }: KernelSetting): Setting[] {
  try {
    const text = readFileSync(path, 'utf8').trim();
    // A list of choices has the one in force in brackets.
    const value = /\[(.+)\]/.exec(text)?.[1] ?? text;
    return [{ name, value, ok: isOk(value), matters }];
  } catch {
    return [];
  }
}

/** The settings of this machine that affect a collector. Those it lacks are left out. */
export function readSettings(): Setting[] {
  const cores = usableCores();
  const matters = 'a concurrent marker needs a core beside the mutator';
  return [
    { name: 'cores', value: String(cores), ok: cores >= 2, matters },
    ...(process.platform === 'linux' ? KERNEL_SETTINGS.flatMap(readKernelSetting) : []),
  ];
}
