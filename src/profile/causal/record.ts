// The plan of a causal profile:
//
//   1. Run the program. With points, that run already holds experiments.
//   2. If functions are wanted, sample one run to find them and count their calls in another.
//   3. With points, repeat as asked. Without, give each experiment whole runs.
import { sum } from '../../measure/statistics.js';
import { listed, plural } from '../../report/numbers.js';
import type { Ending } from '../launch/launch.js';
import { emptyReason, warningsOf } from './diagnosis.js';
import { Findings, threadsOf } from './findings.js';
import { hottestOf, SHORTEST_CALL_US, wrappableFunctions, wrappingFor } from './hot-functions.js';
import { type Experiment, kindOf, nameOf, type Schedule } from './protocol.js';
import { type Ranking, rank } from './ranking.js';
import { Runner } from './runner.js';
import { planWholeRuns, runWhole, timeRun } from './whole-runs.js';

export interface CausalOptions {
  readonly schedule: Schedule;
  readonly only: readonly string[];
  /** How many of the hottest. By default some, if the program names no region. */
  readonly functions?: number;
  /** Runs of a program with points; otherwise runs of each experiment. */
  readonly repeat?: number;
  /** Told before the program is run again. */
  readonly onNews?: (news: string) => void;
}

export interface CausalProfile {
  readonly experiments: readonly Experiment[];
  readonly rankings: readonly Ranking[];
  /** Set if there is no ranking. */
  readonly emptyReason: string | null;
  readonly warnings: readonly string[];
  readonly runs: number;
  readonly ending: Ending;
  /** The standard error of a repeated run that failed. */
  readonly hiddenErrors: string;
}

const DEFAULT_FUNCTIONS = 5;
const DEFAULT_WHOLE_RUNS = 3;

/** Leaves the runner wrapping the chosen functions. False if there are none. */
async function addFunctions(runner: Runner, findings: Findings, count: number): Promise<boolean> {
  const profile = await runner.sample();
  const wrappable = wrappableFunctions(profile);
  if (runner.stopped || wrappable.length === 0) return false;
  runner.wrap(wrappingFor(wrappable));
  // A selection that no code matches keeps experiments out of this run.
  const threads = threadsOf(await runner.run({ candidate: 'region:', percent: 0 }));
  if (runner.stopped) return false;
  const callsOf = (index: number) => sum(threads.map(({ calls }) => calls[index] ?? 0));
  const called = wrappable.filter((_, index) => callsOf(index) > 0);
  const isLong = (each: (typeof called)[number]) =>
    each.totalUs / callsOf(wrappable.indexOf(each)) >= SHORTEST_CALL_US;
  const tooShort = hottestOf(profile, called).filter((each) => !isLong(each));
  if (tooShort.length > 0) {
    findings.warnings.add(
      `Calls of ${listed(tooShort.slice(0, count).map(({ name }) => name))} are too short to time ` +
        `(under ${SHORTEST_CALL_US} µs), so they count as their callers' time.`,
    );
  }
  const chosen = hottestOf(profile, called.filter(isLong)).slice(0, count);
  for (const { name } of chosen) findings.candidates.add(`function:${name}`);
  runner.wrap(wrappingFor(chosen));
  return chosen.length > 0;
}

async function explore(runner: Runner, findings: Findings, options: CausalOptions): Promise<void> {
  const { schedule, only, repeat, onNews } = options;
  const first = await runner.run();
  findings.add(first);
  if (runner.stopped || !findings.sawNode) return;

  const known = [...findings.candidates];
  const hasEnough =
    only.length > 0
      ? only.every((name) => known.map(nameOf).includes(name))
      : known.some((key) => kindOf(key) === 'region');
  const functions = options.functions ?? (hasEnough ? 0 : DEFAULT_FUNCTIONS);
  if (functions > 0) onNews?.('Running the program again to find its hottest functions.');
  const wrapped = functions > 0 && (await addFunctions(runner, findings, functions));
  const candidates = [...findings.candidates].filter(
    (key) => only.length === 0 || only.includes(nameOf(key)),
  );
  if (runner.stopped || candidates.length === 0) return;

  if (findings.points.size > 0) {
    const runs = (repeat ?? 1) - (wrapped ? 0 : 1);
    if (runs > 0) onNews?.(`Experimenting in ${plural(runs, 'more run')}.`);
    for (let run = 0; run < runs && !runner.stopped; run++) findings.add(await runner.run());
    return;
  }
  const plan = planWholeRuns(candidates, schedule, repeat ?? DEFAULT_WHOLE_RUNS);
  onNews?.(
    `The program has no progress points, so each experiment is a whole run: ${plan.length} more. ` +
      'Ctrl-C keeps those that are done.',
  );
  await runWhole(runner, plan, findings, timeRun(first).durationNs);
}

export async function recordCausalProfile(
  command: readonly string[],
  options: CausalOptions,
): Promise<CausalProfile> {
  const runner = new Runner(command, options);
  const findings = new Findings();
  await explore(runner, findings, options).finally(() => runner.close());
  const { experiments } = findings;
  const rankings = rank(experiments);
  const { runs, ending, hiddenErrors, stopped } = runner;
  const outcome = {
    findings,
    rankings,
    only: options.only,
    runs,
    stoppedBy: stopped ? ending : null,
  };
  return {
    experiments,
    rankings,
    emptyReason: rankings.length > 0 ? null : emptyReason(outcome),
    warnings: warningsOf(outcome),
    runs,
    ending,
    hiddenErrors,
  };
}
