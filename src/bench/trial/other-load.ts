// How much of the machine other programs took while a trial ran.
import { cpus } from 'node:os';
import { sum } from '../statistics/statistics.js';

export function cpuMsSoFar(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function readMachine() {
  const all = cpus();
  const busyMs = sum(all.map(({ times }) => times.user + times.nice + times.sys + times.irq));
  return { busyMs, cores: all.length, atMs: performance.now() };
}

/**
 * The function that it returns takes the trial's own CPU time since this call, and gives the share
 * of all cores that went to others. Null where the OS lists no cores.
 */
export function watchOtherLoad(): (ownCpuMs: number) => number | null {
  const before = readMachine();
  return (ownCpuMs) => {
    const { busyMs, cores, atMs } = readMachine();
    if (cores === 0) return null;
    const share = (busyMs - before.busyMs - ownCpuMs) / (cores * (atMs - before.atMs));
    // The OS counts in ticks, so a short trial can come out a little past either end.
    return Math.min(1, Math.max(0, share));
  };
}
