// A peer's peak memory, from Linux's /proc, with shared pages counted once.
import { readFileSync } from 'node:fs';

const POLL_MS = 20;
/** Reading a child's memory walks its page tables, so it gets at most this share of a core. */
const MOST_CPU_SHARE = 0.05;

function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return ''; // The process has ended, or this is not Linux.
  }
}

const bytesOf = (text, field) =>
  1024 * Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(text)?.[1] ?? 0);

function bytesWithChild(pid) {
  const [child] = readProc(pid, `task/${pid}/children`).split(' ');
  if (child === '') return 0;
  const childBytes = bytesOf(readProc(child, 'smaps_rollup'), 'Private_Dirty');
  return childBytes + bytesOf(readProc(pid, 'status'), 'VmRSS');
}

/** Call `stop` while the process is still alive. It returns the peak, or null without /proc. */
export function watchMemory(pid, { forks, mapsHeapThrice }) {
  let peakBytes = 0;
  let timer;
  function sample() {
    const startedAtMs = performance.now();
    peakBytes = Math.max(peakBytes, bytesWithChild(pid));
    const tookMs = performance.now() - startedAtMs;
    timer = setTimeout(sample, Math.max(POLL_MS, tookMs / MOST_CPU_SHARE));
  }
  if (forks) sample();
  return {
    stop() {
      clearTimeout(timer);
      // RSS would count ZGC's pages thrice. Its heap has a fixed size, so the end is the peak.
      const ownBytes = mapsHeapThrice
        ? bytesOf(readProc(pid, 'smaps_rollup'), 'Pss')
        : bytesOf(readProc(pid, 'status'), 'VmHWM');
      return Math.max(peakBytes, ownBytes) || null;
    },
  };
}
