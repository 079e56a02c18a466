// `forkmark bench -- PROGRAM`: the same program on each collector, in turns.

import { commandLine } from '../../formats/command-line.js';
import { attempt, inputWarnings } from '../programs/attempt.js';
import {
  checkSupport,
  PROGRAM_COLLECTORS,
  type ProgramCollector,
  readCollector,
} from '../programs/environment.js';
import { checkCommand } from '../programs/execute.js';
import { ProgramTrace } from '../programs/trace.js';
import { identify, trialOf, warningsAbout } from '../programs/trial.js';
import { describeTrial } from '../results/cell.js';
import { headingFor } from '../results/heading.js';
import type { Results } from '../results/result.js';
import { watchOtherLoad } from '../trial/other-load.js';
import { type BenchOptions, readOptions } from './options.js';
import { Runner, type TrialKind } from './runner.js';
import { takeTurns } from './schedule.js';

type Turn = { readonly contestant: ProgramCollector; readonly round: number };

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

  const tracing = options.trace === undefined ? null : new ProgramTrace(options.trace);
  const trialsFor = (runner: Runner<Turn>): TrialKind<Turn> => ({
    identify: ({ contestant, round }) => identify(command, contestant, round),
    async perform(turn) {
      runner.reportProgress(turn, 0);
      const otherLoad = watchOtherLoad();
      const outcome = await attempt(command, turn.contestant, {
        timeoutMs,
        signal: options.signal,
      });
      if ('failure' in outcome) return { ...this.identify(turn), ...outcome.failure };
      const { execution, checksum } = outcome.answer;
      const trial = {
        ...trialOf(execution, turn.round, checksum),
        busyShare: otherLoad(execution.cpuMs),
      };
      for (const warning of warningsAbout(execution)) runner.warnings.add(warning);
      tracing?.addTrial(describeTrial(trial), execution.log.cycles);
      return trial;
    },
  });
  try {
    return await new Runner(turns, trialsFor, options).runAll(heading, () =>
      inputWarnings(command),
    );
  } finally {
    tracing?.close();
  }
}
