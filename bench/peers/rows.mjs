// Reduces a run's trials to one row of medians for each contestant.
import { isV8 } from '../../dist/bench/results/roles.js';
import { median } from '../../dist/bench/statistics/statistics.js';

function medianOf(trials, read) {
  const values = trials.flatMap(read).filter((value) => typeof value === 'number');
  return values.length > 0 ? median(values) : null;
}

function rowOf(attempts) {
  const trials = attempts.filter((trial) => trial.failure === undefined);
  const { label, peer, variant, collector, memory = 'any', limitBytes = null } = attempts[0];
  return {
    ...{ label, peer, variant, collector, memory, limitBytes },
    trials: trials.length,
    failure: attempts.find((trial) => trial.failure !== undefined)?.failure,
    worstMs: medianOf(trials, (trial) => trial.latency.maxMs),
    p999Ms: medianOf(trials, (trial) => trial.latency.p999Ms),
    opsPerSecond: medianOf(trials, (trial) => trial.opsPerSecond),
    peakMemoryBytes: medianOf(trials, (trial) => trial.peakMemoryBytes),
    cycles: medianOf(trials, (trial) => trial.cycleCount),
    markMs: medianOf(trials, (trial) => trial.marksMs),
  };
}

const asPeerTrial = (trial) => ({
  ...trial,
  cycleCount: isV8(trial) ? null : trial.cycles.length,
  marksMs: trial.cycles.map((cycle) => cycle.markMs),
});

export function rowsOf({ trials, failures, peerTrials }) {
  const groups = new Map();
  const failed = failures.map((failure) => ({ ...failure, failure: failure.message }));
  for (const trial of [...trials.map(asPeerTrial), ...failed, ...peerTrials]) {
    const key = `${trial.label}/${trial.peer && trial.memory}`;
    const attempt = trial.peer ? trial : { ...trial, memory: 'any' };
    groups.set(key, [...(groups.get(key) ?? []), attempt]);
  }
  return [...groups.values()].map(rowOf);
}

export const noiseFloorMs = ({ trials }) => medianOf(trials, (trial) => trial.noiseFloorMs);
