// Totals a trace's time by process and by thread:
//
//   forkmark script docs/examples/time-by-thread.mjs trace.json

const processes = new Map();

/** @param {import('forkmark').TraceEvent} event */
export function unhandled({ phase, pid, tid, processName, threadName, timeUs, durationUs }) {
  if (!processes.has(pid)) processes.set(pid, { name: processName, threads: new Map() });
  const { threads } = processes.get(pid);
  if (!threads.has(tid)) threads.set(tid, { name: threadName, spans: [] });
  // An async span, such as a whole cycle, is no thread's time.
  if (phase === 'X') threads.get(tid).spans.push([timeUs, timeUs + durationUs]);
}

/** Spans nest, so adding their durations would count some time twice. */
function coveredUs(spans) {
  let totalUs = 0;
  let reachedUs = -Infinity;
  for (const [startUs, endUs] of spans.sort((a, b) => a[0] - b[0])) {
    totalUs += Math.max(0, endUs - Math.max(startUs, reachedUs));
    reachedUs = Math.max(reachedUs, endUs);
  }
  return totalUs;
}

function print(us, label) {
  console.log(`${(us / 1000).toFixed(3).padStart(12)} ms  ${label.replace(/\p{Cc}/gu, ' ')}`);
}

export function end() {
  for (const [pid, { name, threads }] of processes) {
    const rows = [...threads].map(([tid, thread]) => ({
      tid,
      ...thread,
      us: coveredUs(thread.spans),
    }));
    const processUs = rows.reduce((sum, row) => sum + row.us, 0);
    print(processUs, `${name} (pid ${pid})`);
    for (const row of rows.sort((a, b) => b.us - a.us))
      print(row.us, `  ${row.name} (tid ${row.tid})`);
  }
}
