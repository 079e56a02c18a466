// What Linux's /proc says of a process. Nothing here takes a lock that its fork() needs.
import { readFileSync } from 'node:fs';
import { orElse } from '../base/errors.js';
import { KiB } from '../base/sizes.js';

/** /proc counts in hundredths of a second, whatever the kernel's own tick. */
const TICK_MS = 10;
/** PF_FORKNOEXEC, among a process's flags. */
const FORKED_ONLY = 0x40;

/** Empty once the process has ended, and off Linux. */
export const readProc = (path: string): string =>
  orElse('', () => readFileSync(`/proc/${path}`, 'utf8').trim());

/** What is `reaped` covers every process that it has waited for, and all of theirs: clones too. */
export function processUsage(pid: number | 'self' = 'self') {
  const afterName = readProc(`${pid}/stat`).replace(/.*\) /s, '').split(' ');
  // Numbered as in proc(5).
  const field = (number: number) => Number(afterName[number - 3] ?? 0);
  return {
    isFork: (field(9) & FORKED_ONLY) !== 0,
    cpuMs: TICK_MS * (field(14) + field(15)),
    reapedCpuMs: TICK_MS * (field(16) + field(17)),
    reapedFaults: field(11) + field(13),
  };
}

/** Null once the process has ended. */
export function residentMemory(pid: number): { bytes: number; peakBytes: number } | null {
  const [, peak, now] = /^VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+)/m.exec(readProc(`${pid}/status`)) ?? [];
  return peak === undefined ? null : { bytes: KiB * Number(now), peakBytes: KiB * Number(peak) };
}
