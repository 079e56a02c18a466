import { constants } from 'node:os';
import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import type { Results } from '../bench/results/result.js';
import { runBench } from '../bench/runner/bench.js';
import { splitSpec } from '../bench/runner/contestants.js';
import type { BenchOptions } from '../bench/runner/options.js';
import { benchProgram } from '../bench/runner/program-trials.js';
import { isFile } from '../bench/trial/user-module.js';
import { showProgress } from './bench-progress.js';
import { type OutputFlags, preparePublishing, STANDARD_OUTPUT } from './report-action.js';

/** These flags are spelt otherwise in `BenchOptions`. */
type RenamedFlag = 'workload' | 'layout' | 'policy' | 'heapFactor' | 'limit' | 'rate' | 'timeout';

interface BenchFlags extends OutputFlags, Partial<Record<RenamedFlag | 'collectors', string>> {
  readonly param?: readonly string[];
  readonly env?: readonly string[];
}

/** Maps each name to its list of values. A name that is given twice adds to its list. */
function readAssignments(assignments: readonly string[], flag: string, example: string) {
  const lists = new Map<string, string>();
  for (const assignment of assignments) {
    const [, name, values] = /^([^=]+)=(.*)$/.exec(assignment) ?? [];
    if (name === undefined) {
      throw new InvalidArgumentError(
        `${flag} takes NAME=VALUES, such as ${example}, not ${describe(assignment)}.`,
      );
    }
    lists.set(name, lists.has(name) ? `${lists.get(name)}, ${values}` : values);
  }
  return Object.fromEntries(lists);
}

export const parametersFrom = (assignments: readonly string[] = []): Record<string, string> =>
  readAssignments(assignments, '--param', 'writes=1,8');

function optionsFrom(flags: BenchFlags): BenchOptions {
  const { workload, layout, policy, heapFactor, limit, rate, param, timeout, ...others } = flags;
  const { json, csv, html, baseline, details, env, ...alike } = others;
  return {
    ...alike,
    ...(env && { env: readAssignments(env, '--env', 'GC_INITIAL_HEAP_SIZE=64M,1G') }),
    workloads: workload,
    layouts: layout,
    policies: policy,
    heapFactors: heapFactor,
    limits: limit,
    rates: rate,
    parameters: parametersFrom(param),
    timeoutSeconds: timeout,
    json: json === STANDARD_OUTPUT ? undefined : json,
  };
}

const PROGRAM_ONLY_FLAGS = ['env', 'url', 'load', 'duration', 'connections'];
const PROGRAM_FLAGS = [
  ...PROGRAM_ONLY_FLAGS,
  ...'collectors markThreads rate operations trials shard timeout'.split(' '),
  ...'json csv html trace baseline details'.split(' '),
];

function checkProgramCall(command: readonly string[], flags: BenchFlags): void {
  // A stray word, such as a workload's name, must not be run.
  if (process.argv.at(-command.length - 1) !== '--') {
    throw new InvalidArgumentError(
      `Unexpected ${describe(command[0])}. Put -- before a program, or --workload before a workload. ` +
        'A list takes commas, and any other value with a space needs quotes.',
    );
  }
  const stray = Object.keys(flags).find((name) => !PROGRAM_FLAGS.includes(name));
  if (stray === undefined) return;
  const flag = stray.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  throw new InvalidArgumentError(`--${flag} applies to a workload, not to a program.`);
}

function checkWorkloadCall(flags: BenchFlags): void {
  if (process.argv.at(-1) === '--') throw new InvalidArgumentError('Name a program after --.');
  const stray = PROGRAM_ONLY_FLAGS.find((name) => name in flags);
  if (stray === undefined) return;
  throw new InvalidArgumentError(
    `--${stray} applies to a program. Name one after --, as in \`-- ./server\`.`,
  );
}

export async function bench(command: readonly string[], flags: BenchFlags): Promise<void> {
  if (command.length > 0) checkProgramCall(command, flags);
  else checkWorkloadCall(flags);
  const itemsOf = (list?: string) => list?.split(',').map((item) => item.trim()) ?? [];
  const modules = itemsOf(flags.collectors).map((item) => splitSpec(item).head);
  const inputs = [...command, ...itemsOf(flags.workload), ...modules.filter(isFile)];
  const publish = preparePublishing(flags, inputs);
  const interruption = new AbortController();
  const { signal } = interruption;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    // Under npm, one Ctrl-C arrives twice, so the handler stays.
    process.on(name, () => interruption.abort(name));
  }
  const progress = showProgress();
  let results: Results | undefined;
  try {
    const options = { ...optionsFrom(flags), signal, onProgress: progress.update };
    results = await (command.length > 0 ? benchProgram(command, options) : runBench(options));
  } catch (thrown) {
    if (!signal.aborted || thrown !== signal.reason) throw thrown;
  } finally {
    progress.stop();
  }
  if (results) publish(results);
  // What a shell reports for a program that the signal ended.
  if (signal.aborted) process.exitCode = 128 + constants.signals[signal.reason as NodeJS.Signals];
}
