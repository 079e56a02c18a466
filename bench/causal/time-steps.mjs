import { writeFileSync } from 'node:fs';

const WARM_UP_MS = 200;

function stepFor(ms, step) {
  const startMs = performance.now();
  let steps = 0;
  for (; performance.now() - startMs < ms; steps++) step();
  return (performance.now() - startMs) / steps;
}

/** Leaves the time per step, and whatever `extras` returns, in the file that the benchmark names. */
export function timeSteps(seconds, step, extras = () => ({})) {
  stepFor(WARM_UP_MS, step);
  const stepMs = stepFor(1000 * seconds, step);
  if (process.argv[3]) writeFileSync(process.argv[3], JSON.stringify({ stepMs, ...extras() }));
}
