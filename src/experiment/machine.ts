import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism, cpus, freemem, release, totalmem, type } from 'node:os';
import type { Machine } from './result.js';

const HUGE_PAGE_SETTING = '/sys/kernel/mm/transparent_hugepage/enabled';

export function describeMachine(): Machine {
  const hugePages = existsSync(HUGE_PAGE_SETTING) ? readFileSync(HUGE_PAGE_SETTING, 'utf8') : '';
  return {
    cpu: cpus()[0]?.model.trim() ?? null,
    cores: availableParallelism(),
    memoryBytes: totalmem(),
    os: `${type()} ${release()}`,
    platform: process.platform,
    arch: process.arch,
    hugePages: /\[(\w+)\]/.exec(hugePages)?.[1] ?? null,
    node: process.versions.node,
    forkmark: (require('../../package.json') as { version: string }).version,
  };
}

/** What a trial can have without swapping. Only Linux counts its caches as free. */
export function usableMemoryBytes(): number {
  const machineBytes = process.platform === 'linux' ? freemem() : totalmem();
  return Math.min(machineBytes, process.constrainedMemory() || Infinity);
}
