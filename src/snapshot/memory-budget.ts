// How much memory the clone that writes a heap snapshot may take. The clone holds itself to a fixed
// bound, and its parent watches what is free, which other processes and a file in memory use up too.
import { freemem } from 'node:os';
import { formatSize, MiB } from '../base/sizes.js';
import type { CloneEnding } from '../native/snapshot.js';
import { containerLimits } from '../process/container.js';
import { readProc } from '../process/proc.js';

/** The reserve is for the program, and for what is taken between two looks. */
const RESERVE_SHARE = 0.2;
const LEAST_RESERVE_BYTES = 32 * MiB;
/** The kernel kills for lack of memory with signal 9. V8 and C++ give up with 4, 5 or 6. */
const OUT_OF_MEMORY_FATE = /signal [4569]$/;

export interface FreeMemory {
  readonly bytes: number;
  readonly owner: 'machine' | 'container';
}

function freeMemory(): FreeMemory {
  const [machineBytes, { freeBytes }] = [freemem(), containerLimits()];
  return freeBytes < machineBytes
    ? { bytes: freeBytes, owner: 'container' }
    : { bytes: machineBytes, owner: 'machine' };
}

/** The limits of `ulimit` at which an allocation fails, such as "address space is limited to 2 GiB". */
function resourceLimits(): string[] {
  const rows = readProc('self/limits').matchAll(/^Max (address space|data size) +(\d+)/gm);
  return Array.from(rows, ([, name, bytes]) => `${name} is limited to ${formatSize(+bytes)}`);
}

export class MemoryBudget {
  /** The clone's bound. */
  readonly mostBytes: number;
  private readonly atStart: FreeMemory;
  private readonly reserveBytes: number;
  private shortage: FreeMemory | undefined;

  constructor(
    private readonly maxMemoryBytes = Infinity,
    private readonly readFree = freeMemory,
  ) {
    this.atStart = readFree();
    const { bytes } = this.atStart;
    this.reserveBytes = Math.max(LEAST_RESERVE_BYTES, Math.ceil(bytes * RESERVE_SHARE));
    this.mostBytes = Math.min(maxMemoryBytes, Math.max(0, bytes - this.reserveBytes));
  }

  /** Looks at what is free. Once true, it stays so. */
  runsShort(): boolean {
    const free = this.shortage ?? this.readFree();
    if (free.bytes < this.reserveBytes) this.shortage = free;
    return this.shortage !== undefined;
  }

  /** Why this clone was ended, if that was for memory. */
  whyEnded({ takenBytes, passedBound }: CloneEnding): string | undefined {
    const taken = `the clone was ended when it had taken ${formatSize(takenBytes)} of memory`;
    if (passedBound && this.mostBytes === this.maxMemoryBytes)
      return `${taken}, and maxMemory is ${formatSize(this.mostBytes)}`;
    if (passedBound) return `${taken}, of the ${this.freeText(this.atStart)}`;
    return this.shortage && `${taken}, with only ${this.freeText(this.shortage)}`;
  }

  /** What follows the fate of a clone that died by itself. Empty if memory is not a likely cause. */
  figuresOfDeath({ fate, takenBytes }: CloneEnding): string {
    const limits = resourceLimits();
    // Under such a limit, code that does not check an allocation crashes with signal 11.
    if (!OUT_OF_MEMORY_FATE.test(fate) && !(limits.length > 0 && fate.endsWith('signal 11')))
      return '';
    const v8: typeof import('node:v8') = require('node:v8');
    const { used_heap_size: used, heap_size_limit: limit } = v8.getHeapStatistics();
    const figures = [
      `It had taken about ${formatSize(takenBytes)}`,
      `the ${this.atStart.owner} had ${formatSize(this.atStart.bytes)} free at the start`,
      `V8's heap holds ${formatSize(used)} and is limited to ${formatSize(limit)}`,
      ...limits,
    ];
    return `, as happens when memory runs out. ${figures.join('; ')}`;
  }

  private freeText({ bytes, owner }: FreeMemory): string {
    return `${formatSize(bytes)} free in the ${owner}, where ${formatSize(this.reserveBytes)} must stay free`;
  }
}
