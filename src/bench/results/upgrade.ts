// Earlier versions wrote less. Reading fills in what they left unsaid, so no other code need know.
import { withPercentileList } from '../statistics/latency.js';
import type { Results, Trial, TrialIdentity } from './result.js';

const HEAP_FILE = /\.(heapsnapshot|(nd)?json|jsonl|gz)$/i;

/** Before a replay had parameters, it did what these values do. */
function withParameters<Some extends TrialIdentity>(trial: Some): Some {
  const isReplay = trial.liveBytes !== 0 && HEAP_FILE.test(trial.workload);
  if (!isReplay || Object.keys(trial.parameters).length > 0) return trial;
  return { ...trial, parameters: { writes: 1, locality: 0 } };
}

/** The first files held three fixed percentiles, and no list of them. */
const withPercentiles = (trial: Trial): Trial =>
  trial.program ? trial : { ...trial, latency: withPercentileList(trial.latency) };

/** Links were once the only reason that a program's cycle gave for marking in place. */
const withReasons = (trial: Trial): Trial => ({
  ...trial,
  cycles: trial.cycles.map((cycle) =>
    cycle.inPlace && cycle.forLinks ? { inPlaceReason: 'links', ...cycle } : cycle,
  ),
});

export const upgradeResults = (results: Results): Results => ({
  ...results,
  trials: results.trials.map(withParameters).map(withPercentiles).map(withReasons),
  failures: results.failures.map(withParameters),
});
