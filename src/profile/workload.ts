import { InvalidArgumentError } from '../base/errors.js';
import { describeCell } from '../bench/results/cell.js';
import { usableMemoryBytes } from '../bench/results/machine.js';
import { checkFit } from '../bench/runner/fit.js';
import { layOutGrid } from '../bench/runner/grid.js';
import { type BenchOptions, readOptions } from '../bench/runner/options.js';
import { nodeFlagsFor } from '../bench/runner/workload-trials.js';
import { say } from '../process/launch.js';
import type { WorkloadJob } from './workload-main.js';

export type Subject = Readonly<{ command: readonly string[]; title: string; isWorkload?: boolean }>;

/** A user's command, or one that runs a workload: for `seconds`, or else as one trial. */
export async function subjectOf(what: string[] | BenchOptions, seconds?: number): Promise<Subject> {
  if (Array.isArray(what)) return { command: what, title: what.join(' ') };
  const settings = readOptions({ ...what, collectors: what.collectors ?? 'snapshot' });
  const { points } = await layOutGrid(settings);
  const [{ contestants, ...point }] = points;
  const { seeds, cycles, operations } = settings;
  if (Math.max(points.length, contestants.length, seeds.length) > 1) {
    throw new InvalidArgumentError(
      'A profile is of one workload, collector and size: give no lists.',
    );
  }
  checkFit(points, usableMemoryBytes());
  const [contestant] = contestants;
  const job: WorkloadJob = {
    ...{ ...point, contestant, seed: seeds[0], cycles, operations },
    ...{ plan: null, loadRate: null, trace: null, heartbeatMs: Number.MAX_SAFE_INTEGER },
    durationMs: seconds && 1000 * seconds,
  };
  const title = `${describeCell(point.cell)}, under ${contestant.label}`;
  say(`Running ${title}${seconds ? `, for ${seconds} s` : ''}.`);
  const args = [...nodeFlagsFor(contestant, point.source), require.resolve('./workload-main.js')];
  return { title, command: [process.execPath, ...args, JSON.stringify(job)], isWorkload: true };
}
