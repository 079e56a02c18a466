// Earlier versions wrote less. Reading fills in what they left unsaid, so no other code need know.
import type { Results, Trial, TrialIdentity } from './result.js';

const HEAP_FILE = /\.(heapsnapshot|(nd)?json|jsonl|gz)$/i;

/** Before a replay had parameters, it did what these values do. */
function withParameters<Some extends TrialIdentity>(trial: Some): Some {
  const isReplay = trial.liveBytes !== 0 && HEAP_FILE.test(trial.workload);
  if (!isReplay || Object.keys(trial.parameters).length > 0) return trial;
  return { ...trial, parameters: { writes: 1, locality: 0 } };
}

/** The first files held three fixed percentiles, and no list of them. */
function withPercentiles(trial: Trial): Trial {
  const { latency, program } = trial;
  if (program || latency.percentiles.length > 0) return trial;
  const percentiles = [
    { percentile: 50, ms: latency.p50Ms },
    { percentile: 99, ms: latency.p99Ms },
    { percentile: 99.9, ms: latency.p999Ms },
  ];
  return { ...trial, latency: { ...latency, percentiles } };
}

export const upgradeResults = (results: Results): Results => ({
  ...results,
  trials: results.trials.map(withParameters).map(withPercentiles),
  failures: results.failures.map(withParameters),
});
