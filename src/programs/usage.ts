// What the kernel says of a program. Nothing here takes a lock that the program's fork() needs.
import { readFileSync } from 'node:fs';
import { KiB } from '../base/sizes.js';

/** /proc counts in hundredths of a second, whatever the kernel's own tick. */
const TICK_MS = 10;

/** Totals over every process that this one has reaped, and every one that they had: clones too. */
export function reapedUsage(): { cpuMs: number; faults: number } {
  const stat = readFileSync('/proc/self/stat', 'utf8');
  const afterName = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  // Numbered as in proc(5): cminflt, cmajflt, cutime and cstime.
  const field = (number: number) => Number(afterName[number - 3]);
  return { faults: field(11) + field(13), cpuMs: TICK_MS * (field(16) + field(17)) };
}

/** Null once the process has ended. */
export function residentMemory(pid: number): { bytes: number; peakBytes: number } | null {
  let status: string;
  try {
    status = readFileSync(`/proc/${pid}/status`, 'utf8');
  } catch {
    return null;
  }
  const [, peak, now] = /^VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+)/m.exec(status) ?? [];
  return peak === undefined ? null : { bytes: KiB * Number(now), peakBytes: KiB * Number(peak) };
}
