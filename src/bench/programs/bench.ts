// `forkmark bench -- PROGRAM`: the same program on each collector, in turns.
import { describeTrial } from '../results/cell.js';
import type { Results, Trial, TrialFailure } from '../results/result.js';
import { commandLine } from '../runner/command.js';
import { conduct, headingFor, type TrialSource } from '../runner/conduct.js';
import { type BenchOptions, readOptions } from '../runner/options.js';
import { takeTurns } from '../runner/schedule.js';
import { attempt, inputWarnings } from './attempt.js';
import { checkSupport, PROGRAM_COLLECTORS, readCollector } from './environment.js';
import { checkCommand } from './execute.js';
import { ProgramTrace } from './trace.js';
import { identify, trialOf, warningsAbout } from './trial.js';

export async function benchProgram(
  command: readonly string[],
  options: BenchOptions,
): Promise<Results> {
  const settings = readOptions(options);
  const { shard, timeoutMs } = settings;
  const collectors = [...new Set(settings.collectors?.map(readCollector) ?? PROGRAM_COLLECTORS)];
  checkCommand(command);
  checkSupport();
  const turns = takeTurns(collectors, 0, settings);
  const flags = [
    `--collectors ${collectors} --trials ${settings.trials}`,
    ...(shard ? [`--shard ${shard.index}/${shard.count}`] : []),
  ];
  const heading = headingFor(`forkmark bench ${flags.join(' ')} -- ${commandLine(command)}`, shard);

  const trials: Trial[] = [];
  const failures: TrialFailure[] = [];
  const warnings = new Set(inputWarnings(command));
  const tracing = options.trace === undefined ? null : new ProgramTrace(options.trace);
  const source: TrialSource = {
    trials,
    failures,
    warnings,
    get done() {
      return trials.length + failures.length === turns.length;
    },
    async runNext() {
      const trialsDone = trials.length + failures.length;
      const { contestant, round } = turns[trialsDone];
      const trial = identify(command, contestant, round);
      const trialsInAll = turns.length;
      options.onProgress?.({ trial, trialsDone, trialsInAll, fraction: 0, piloting: false });
      const outcome = await attempt(command, contestant, { timeoutMs, signal: options.signal });
      if ('failure' in outcome) {
        failures.push({ ...trial, ...outcome.failure });
        return;
      }
      const { execution, checksum } = outcome.answer;
      trials.push(trialOf(execution, round, checksum));
      for (const warning of warningsAbout(execution)) warnings.add(warning);
      tracing?.addTrial(describeTrial(trial), execution.log.cycles);
    },
  };
  try {
    return await conduct(source, heading, options);
  } finally {
    tracing?.close();
  }
}
