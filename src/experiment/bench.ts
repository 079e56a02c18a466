import { startTrace } from '../measure/trace.js';
import { checksumFailures } from './checksums.js';
import { commandFor } from './command.js';
import { checkFit } from './fit.js';
import { layOutGrid } from './grid.js';
import { describeMachine, usableMemoryBytes } from './machine.js';
import { type BenchOptions, readOptions, type Settings } from './options.js';
import { checkWritable } from './output-file.js';
import { FORMAT, type Results, type Trial } from './result.js';
import { writeResults } from './result-file.js';
import { runsCycles } from './roles.js';
import { Runner } from './runner.js';
import { schedule } from './schedule.js';

function warnAboutCycles(trials: readonly Trial[], { cycles, operations }: Settings): string[] {
  const collecting = trials.filter(runsCycles);
  const short = collecting.filter((trial) => operations === null && trial.cycles.length < cycles);
  return [...new Set(short.map((trial) => trial.workload))].map(
    (workload) => `${workload} allocates too little to bring on ${cycles} cycles.`,
  );
}

export async function runBench(options: BenchOptions): Promise<Results> {
  const settings = readOptions(options);
  const { json, trace, signal } = options;
  for (const path of [json, trace]) if (path !== undefined) checkWritable(path);
  const { points, parameterUnits, warnings } = await layOutGrid(settings, signal);
  const entries = schedule(points, settings);
  checkFit([...new Set(entries.map(({ point }) => point))], usableMemoryBytes());
  if (entries.length === 0) warnings.push('There are more shards than rounds: this one is empty.');

  const runner = new Runner(entries, settings, options);
  const heading = {
    machine: describeMachine(),
    command: commandFor(settings, points),
    startedAt: new Date().toISOString(),
    shards: settings.shard ? [settings.shard] : [],
    parameterUnits,
  };
  const save = (): Results => {
    const { trials, done } = runner;
    const results: Results = {
      format: FORMAT,
      ...heading,
      complete: done,
      warnings: [...warnings, ...runner.warnings, ...warnAboutCycles(trials, settings)],
      failures: [...runner.failures, ...checksumFailures(trials)],
      trials,
    };
    if (json !== undefined) writeResults(json, results);
    return results;
  };

  const tracing = trace === undefined ? null : startTrace(trace, { processName: 'forkmark bench' });
  let results: Results | undefined;
  try {
    while (!runner.done) {
      await runner.runNext();
      results = save();
    }
  } catch (thrown) {
    if (!signal?.aborted || thrown !== signal.reason) throw thrown;
  } finally {
    tracing?.close();
  }
  return results ?? save();
}
