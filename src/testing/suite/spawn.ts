// Stands in for the start of a runner's worker. The runner keeps its real ChildProcess, with the
// pipes and the channel that it asked for: only the process at their other ends is a clone.
import { ChildProcess } from 'node:child_process';
import { existsSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { before } from '../../base/intercept.js';
import { hasNativeRun } from '../../native/run.js';
import { withoutPreload } from '../../process/folder.js';
import {
  flagAgainstClones,
  formatNodeOptions,
  parseNodeOptions,
  splitFlags,
} from './node-flags.js';
import { sayFresh } from './notices.js';
import { ASSIGNMENT_VARIABLE, FRESH_VARIABLE, type Job, type Recipe } from './protocol.js';
import { type SpawnCall, WarmProcess } from './warm/client.js';

const HOOK = require.resolve('./hook.js');
/** These differ between the workers of a run, or would act as the warm process starts. */
const OWN_VARIABLE = new RegExp(
  `^(NODE_OPTIONS|NODE_CHANNEL_.*|(JEST|NODE_TEST)_WORKER_ID|${ASSIGNMENT_VARIABLE})$`,
);

export interface WorkerStart {
  readonly recipe: Recipe;
  /** The index of the script among Node's arguments. */
  readonly scriptAt: number;
  /** For the runner's `warmUp`. */
  readonly sample?: unknown;
}

const pairsOf = (env: NodeJS.ProcessEnv): string[] =>
  Object.entries(env).map(([name, value]) => `${name}=${value}`);

const envOf = (pairs: readonly string[]): NodeJS.ProcessEnv =>
  Object.fromEntries(pairs.map((pair) => pair.split(/(?<=.)=(.*)/s, 2)));

/** Parts a start into what a warm process can share, and the job. */
function divide({ args, envPairs }: SpawnCall, scriptAt: number) {
  const all = withoutPreload(envOf(envPairs), HOOK);
  const entries = Object.entries(all) as [string, string][];
  // Later versions of `node --test` repeat NODE_OPTIONS among the arguments.
  const execArgv = args.slice(1, scriptAt).filter((flag) => flag !== `--require=${HOOK}`);
  const [inOptions, inArgs] = [parseNodeOptions(all.NODE_OPTIONS), execArgv].map(splitFlags);
  const job: Job = {
    script: args[scriptAt],
    args: args.slice(scriptAt + 1),
    execArgv,
    requires: [...inOptions.requires, ...inArgs.requires],
    imports: [...inOptions.imports, ...inArgs.imports],
    env: Object.fromEntries(entries.filter(([name]) => OWN_VARIABLE.test(name))),
  };
  const env = Object.fromEntries(entries.filter(([name]) => !OWN_VARIABLE.test(name)));
  if (inOptions.others.length > 0) env.NODE_OPTIONS = formatNodeOptions(inOptions.others);
  // With any `--import`, Node gives the script to its loader of ES modules, and so to their hooks.
  const flags = [...inArgs.others, ...(job.imports.length > 0 ? ['--import=node:path'] : [])];
  return { job, env, flags, hindrance: flagAgainstClones([...inOptions.others, ...flags]) };
}

function whyNoClone(): string | undefined {
  if (!existsSync('/proc/self/fd')) return 'a clone of Node needs Linux, and its /proc';
  try {
    return hasNativeRun() ? undefined : 'this build of the addon cannot clone Node';
  } catch (thrown) {
    return messageOf(thrown).split('\n')[0];
  }
}

/** `recognize` is given the arguments and the variables of each process that the runner starts. */
export function interceptWorkers(
  recognize: (args: readonly string[], envPairs: readonly string[]) => WorkerStart | undefined,
): void {
  const warmProcesses = new Map<string, WarmProcess>();
  before(ChildProcess.prototype, ['spawn'], (child, [argument]) => {
    const call = argument as SpawnCall;
    const start = call.file === process.execPath && recognize(call.args, call.envPairs ?? []);
    if (!start) return;
    const { recipe, scriptAt, sample } = start;
    const { job, env, flags, hindrance } = divide(call, scriptAt);
    const reason = hindrance ? `a clone cannot honour Node's ${hindrance}` : whyNoClone();
    if (reason !== undefined) {
      sayFresh(reason);
      call.args = [call.args[0], ...flags, require.resolve('./worker/fresh.js')];
      call.envPairs = pairsOf({ ...env, [FRESH_VARIABLE]: JSON.stringify({ recipe, job }) });
      return;
    }
    // The projects of one run may differ in their flags and variables, which a preload may read.
    const shared = { flags, envPairs: pairsOf(env), cwd: call.cwd ?? process.cwd() };
    const key = JSON.stringify([shared, recipe]);
    let warm = warmProcesses.get(key);
    if (warm === undefined || warm.hasEnded) {
      warm = new WarmProcess({ ...shared, recipe, sample, inherits: inheritsOutput(call) });
      warmProcesses.set(key, warm);
    }
    warm.standIn(child, call, job);
  });
}

const inheritsOutput = ({ stdio }: SpawnCall): boolean => (stdio as unknown[])[1] === 'inherit';
