import { existsSync, readFileSync } from 'node:fs';
import { cpus, freemem, release, totalmem, type } from 'node:os';
import { containerLimits, usableCores } from '../../process/container.js';
import type { Machine } from './result.js';

const HUGE_PAGE_SETTING = '/sys/kernel/mm/transparent_hugepage/enabled';

/** In a container, its cores and memory are the container's. Cores can then be a fraction. */
export function describeMachine(): Machine {
  const hugePages = existsSync(HUGE_PAGE_SETTING) ? readFileSync(HUGE_PAGE_SETTING, 'utf8') : '';
  return {
    cpu: cpus()[0]?.model.trim() ?? null,
    cores: usableCores(),
    memoryBytes: Math.min(totalmem(), containerLimits().memoryBytes),
    os: `${type()} ${release()}`,
    platform: process.platform,
    arch: process.arch,
    hugePages: /\[(\w+)\]/.exec(hugePages)?.[1] ?? null,
    node: process.versions.node,
    forkmark: (require('../../../package.json') as { version: string }).version,
  };
}

/** Gives the memory that a trial can have without swapping. Only Linux counts its caches as free. */
export function usableMemoryBytes(): number {
  const machineBytes = process.platform === 'linux' ? freemem() : totalmem();
  return Math.min(machineBytes, containerLimits().freeBytes);
}
