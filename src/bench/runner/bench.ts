import { checkWritable } from '../../formats/output-file.js';
import { startTrace } from '../../trace/trace.js';
import { headingFor } from '../results/heading.js';
import { usableMemoryBytes } from '../results/machine.js';
import type { Results, Trial } from '../results/result.js';
import { runsCycles } from '../results/roles.js';
import { commandFor } from './command.js';
import { checkFit } from './fit.js';
import { layOutGrid } from './grid.js';
import { type BenchOptions, readOptions, type Settings } from './options.js';
import { schedule } from './schedule.js';
import { workloadRunner } from './workload-trials.js';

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

  const runner = workloadRunner(entries, settings, options);
  const heading = { ...headingFor(commandFor(settings, points), settings.shard), parameterUnits };
  const warn = () => [
    ...settings.warnings,
    ...warnings,
    ...warnAboutCycles(runner.trials, settings),
  ];
  const tracing = trace === undefined ? null : startTrace(trace, { processName: 'forkmark bench' });
  try {
    return await runner.runAll(heading, warn);
  } finally {
    tracing?.close();
  }
}
