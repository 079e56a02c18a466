// `forkmark run`: the program as if it had been started directly, on another collector.

import { commandLine } from '../../formats/command-line.js';
import type { Ending } from '../../process/program.js';
import { SignalRelay } from '../../process/relay.js';
import { withScratchFolder } from '../../process/scratch.js';
import { describeTrial } from '../results/cell.js';
import { headingFor } from '../results/heading.js';
import { writeResults } from '../results/result-file.js';
import { inheritedDescriptors } from './descriptors.js';
import { checkSupport, readCollector } from './environment.js';
import { checkCommand, checkLoaded, describeEnding, execute } from './execute.js';
import { ProgramTrace } from './trace.js';
import { trialOf, warningsAbout } from './trial.js';

export interface RunOptions {
  readonly collector: string;
  readonly json?: string;
  readonly trace?: string;
}

export async function runProgram(command: readonly string[], options: RunOptions): Promise<Ending> {
  const { json, trace } = options;
  const collector = readCollector(options.collector);
  checkCommand(command);
  checkSupport();
  const stdio = inheritedDescriptors();
  const heading = headingFor(`forkmark run --collector ${collector} -- ${commandLine(command)}`);
  const tracing = trace === undefined ? null : new ProgramTrace(trace);
  const relay = new SignalRelay();
  try {
    const execution = await withScratchFolder((folder) =>
      execute(command, {
        collector,
        folder,
        measured: json !== undefined || trace !== undefined,
        stdio,
        onStart: (child) => relay.relayTo(child),
      }),
    );
    // A signal may have come before the program got as far as its libraries.
    if (relay.received !== null && execution.log.collectors.size === 0) return execution;
    checkLoaded(execution);
    const trial = trialOf(execution, 1, '');
    tracing?.addTrial(describeTrial(trial), execution.log.cycles);
    if (json !== undefined) {
      const warnings = warningsAbout(execution);
      if (execution.status !== 0) warnings.push(`The program ${describeEnding(execution)}.`);
      writeResults(json, { ...heading, complete: true, warnings, failures: [], trials: [trial] });
    }
    return execution;
  } finally {
    tracing?.close();
    await relay.close();
  }
}
