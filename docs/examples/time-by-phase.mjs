// Totals a trace's time by collector phase, apart for the mutator and for whatever marks beside it:
//
//   forkmark script docs/examples/time-by-phase.mjs trace.json

const totals = new Map();

/** @param {import('forkmark').TraceEvent} event */
export function unhandled({ phase, name, durationUs, args }) {
  if (phase !== 'X') return;
  const key = `${name}, ${'mutatorTid' in args ? 'beside the mutator' : 'on the mutator'}`;
  const { count, us, longestUs } = totals.get(key) ?? { count: 0, us: 0, longestUs: 0 };
  totals.set(key, {
    count: count + 1,
    us: us + durationUs,
    longestUs: Math.max(longestUs, durationUs),
  });
}

export function end() {
  const ms = (us) => (us / 1000).toFixed(1).padStart(10);
  console.log('  total ms   longest   count');
  for (const [key, { count, us, longestUs }] of [...totals].sort((a, b) => b[1].us - a[1].us)) {
    console.log(`${ms(us)}${ms(longestUs)}${String(count).padStart(8)}  ${key}`);
  }
}
