// What Linux's control groups allow this process. Node 20 knows nothing of a CPU quota, and misses
// a memory limit that is set on a parent group.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { orElse } from '../base/errors.js';

/** Infinite where there is no limit. */
export interface ContainerLimits {
  readonly cores: number;
  readonly memoryBytes: number;
  /** The limit, less what the group holds and the kernel cannot drop. */
  readonly freeBytes: number;
}

/** Empty where this kernel or this group has no such file. */
const textOf = (...path: string[]) => orElse('', () => readFileSync(join(...path), 'utf8'));

/** The folders of this process's group and those above it, in both versions of the interface. */
function groupsOf(controller: string, root: string): string[] {
  const lines = textOf(root, 'proc/self/cgroup').matchAll(/^\d+:([^:]*):(.*)$/gm);
  return [...lines].flatMap(([, controllers, path]) => {
    if (controllers !== '' && !controllers.split(',').includes(controller)) return [];
    const mount = join(root, 'sys/fs/cgroup', controllers && controller);
    const names = path.split('/');
    return names.map((_, depth) => join(mount, ...names.slice(0, depth + 1)));
  });
}

/** No limit is spelt `max`, -1 or nothing. */
const asLimit = (value: number) => (value > 0 ? value : Infinity);

function coresOf(group: string): number {
  const [quota, period] = textOf(group, 'cpu.max').split(' ');
  const read = (name: string) => textOf(group, `cpu.cfs_${name}_us`);
  return asLimit(Number(quota || read('quota')) / Number(period ?? read('period')));
}

function memoryOf(group: string): number {
  const files = ['memory.max', 'memory.high', 'memory.limit_in_bytes'];
  return Math.min(...files.map((name) => asLimit(Number(textOf(group, name)))));
}

/** Files in a memory file system count, since the kernel cannot drop them as it does a cache. */
function heldBy(group: string): number {
  const stat = textOf(group, 'memory.stat');
  const figure = (name: string) => new RegExp(`^${name} (\\d+)$`, 'm').exec(stat)?.[1];
  const held = [figure('total_rss') ?? figure('anon'), figure('total_shmem') ?? figure('shmem')];
  return Number(held[0] ?? 0) + Number(held[1] ?? 0);
}

export function containerLimits(root = '/'): ContainerLimits {
  const memoryGroups = groupsOf('memory', root);
  return {
    cores: Math.min(...groupsOf('cpu', root).map(coresOf)),
    memoryBytes: Math.min(...memoryGroups.map(memoryOf)),
    freeBytes: Math.min(...memoryGroups.map((g) => Math.max(0, memoryOf(g) - heldBy(g)))),
  };
}

/** Under a quota this can be a fraction. */
export const usableCores = (): number => Math.min(availableParallelism(), containerLimits().cores);
