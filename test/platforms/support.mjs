import { loadAddon } from '../../dist/native/addon.js';

export const onWindows = process.platform === 'win32';

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    if (error.code === 'ESRCH') return false;
    throw error;
  }
}

/** Returns a function that gives the growth of the addon's counters since this call. */
export function countFromNow() {
  const before = loadAddon().imageCounters();
  return () => {
    const now = Object.entries(loadAddon().imageCounters());
    return Object.fromEntries(now.map(([name, count]) => [name, count - before[name]]));
  };
}

export async function until(condition) {
  for (const deadlineMs = Date.now() + 30_000; !condition(); ) {
    if (Date.now() > deadlineMs) throw new Error(`Gave up waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}
