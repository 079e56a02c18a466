// `forkmark run`: the program as if it had been started directly, on another collector.

import { resolve } from 'node:path';
import { commandLine } from '../../formats/command-line.js';
import { libgcFolder } from '../../native/libgc.js';
import { becomeProgram, type Ending } from '../../process/program.js';
import { SignalRelay } from '../../process/relay.js';
import { withScratchFolder } from '../../process/scratch.js';
import { describeTrial } from '../results/cell.js';
import { headingFor } from '../results/heading.js';
import { writeResults } from '../results/result-file.js';
import { BOEHM } from '../results/roles.js';
import { findProgram, isSureClient } from './client-check.js';
import { watchForClient } from './client-watch.js';
import { inheritedDescriptors } from './descriptors.js';
import {
  checkSupport,
  environmentFor,
  type ProgramCollector,
  readCollector,
} from './environment.js';
import { checkCommand, checkLoaded, describeEnding, execute } from './execute.js';
import { checkUsersLog } from './log.js';
import { ProgramTrace } from './trace.js';
import { trialOf, warningsAbout } from './trial.js';

export interface RunOptions {
  readonly collector: string;
  readonly json?: string;
  readonly trace?: string;
}

function become(command: readonly string[], collector: ProgramCollector, kept: number[]): never {
  const log = process.env.FORKMARK_LOG;
  checkUsersLog(log);
  // A wrapper may change its folder before the library opens the log.
  const env = environmentFor(collector, log ? resolve(log) : undefined, false);
  const [name] = command;
  const path = findProgram(name);
  // A library with a space in its path is preloaded by name, which an RPATH can override.
  const inDoubt = path !== undefined && (!isSureClient(name, path) || libgcFolder().includes(' '));
  if (inDoubt && collector !== BOEHM) env.FORKMARK_RUN_NOTE = watchForClient(name);
  return becomeProgram(command, env, kept);
}

/** A socket-activated server takes its sockets only if LISTEN_PID is its own id. */
const withListenPid = (command: readonly string[]): readonly string[] =>
  process.env.LISTEN_PID === `${process.pid}`
    ? ['/bin/sh', '-c', 'LISTEN_PID=$$ exec "$@"', 'forkmark', ...command]
    : command;

/** Returns only if it has stayed beside the program to write `json` or `trace`. */
export async function runProgram(command: readonly string[], options: RunOptions): Promise<Ending> {
  const { json, trace } = options;
  const collector = readCollector(options.collector);
  checkCommand(command);
  checkSupport();
  const stdio = inheritedDescriptors();
  if (json === undefined && trace === undefined) {
    become(
      command,
      collector,
      stdio.filter((each) => each !== 'ignore'),
    );
  }
  const heading = headingFor(`forkmark run --collector ${collector} -- ${commandLine(command)}`);
  const tracing = trace === undefined ? null : new ProgramTrace(trace);
  const relay = new SignalRelay();
  try {
    const executed = await withScratchFolder((folder) =>
      execute(withListenPid(command), {
        collector,
        folder,
        stdio,
        onStart: (child) => relay.relayTo(child),
      }),
    );
    const execution = { ...executed, command };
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
