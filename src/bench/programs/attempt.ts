// One trial of `forkmark bench` on a program. Its output goes to files, which are read only after it
// has ended, so that the comparison takes no core from it.
import { createHash } from 'node:crypto';
import { closeSync, createReadStream, fstatSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { withScratchFolder } from '../../process/scratch.js';
import type { Outcome } from '../trial/protocol.js';
import type { ProgramCollector } from './environment.js';
import { checkLoaded, describeEnding, type Execution, execute } from './execute.js';
import type { ProgramLog } from './log.js';
import { lastWords, ProcessGroup } from './process-group.js';

export interface Attempt {
  readonly command: readonly string[];
  readonly collector: ProgramCollector;
  readonly variables: NodeJS.ProcessEnv;
  readonly timeoutMs: number | null;
  readonly signal?: AbortSignal;
}

/** A trial gets standard input only if that is a file, which every trial can read afresh. */
const inputPath = () => (fstatSync(0).isFile() ? '/proc/self/fd/0' : '/dev/null');

/** Recognises the path that a shell passes for `<(COMMAND)`. */
const namesPipe = (word: string) =>
  /^\/dev\/fd\/\d+$/.test(word) && statSync(word, { throwIfNoEntry: false })?.isFIFO();

export const inputWarnings = (command: readonly string[]): string[] => [
  ...(fstatSync(0).isFIFO()
    ? ['A pipe cannot be read by every trial, so the program got no input. Use `< FILE`.']
    : []),
  ...command
    .filter(namesPipe)
    .map((word) => `${word} is a pipe, which the trials cannot each read afresh. Name a file.`),
];

async function hashOf(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex').slice(0, 16);
}

export const describeCrash = (execution: Execution): string =>
  describeEnding(execution) +
  (execution.log.collectors.size === 0 ? '. It never loaded libgc.so.1.' : '.');

/** Runs the program in `group`, with its output in the files `output` and `errors` of `folder`. */
export async function executeIn(
  group: ProcessGroup,
  folder: string,
  { command, collector, variables }: Attempt,
  onStart?: (log: ProgramLog) => void,
): Promise<Execution> {
  const outputs = ['output', 'errors'].map((name) => openSync(join(folder, name), 'a'));
  const stdio = [openSync(inputPath(), 'r'), ...outputs];
  try {
    return await execute(command, {
      ...{ collector, folder, variables, stdio, detached: true },
      onStart(child, pid, log) {
        group.adopt(child, pid);
        onStart?.(log);
      },
    });
  } finally {
    for (const descriptor of stdio) closeSync(descriptor);
  }
}

/** Runs a program that ends by itself. */
export function attemptProgram(
  attempt: Attempt,
): Promise<Outcome<{ execution: Execution; checksum: string }>> {
  const { timeoutMs, signal } = attempt;
  signal?.throwIfAborted();
  return withScratchFolder(async (folder) => {
    const group = new ProcessGroup(signal);
    let late = false;
    const giveUp = () => {
      late = true;
      group.signal('SIGKILL');
    };
    const timer = timeoutMs === null ? undefined : setTimeout(giveUp, timeoutMs);
    const execution = await executeIn(group, folder, attempt).finally(() => {
      clearTimeout(timer);
      group.close();
    });
    signal?.throwIfAborted();
    if (late) {
      const message =
        'The program had not ended in time. If it is only slow, raise --timeout. A server needs --url or --load.';
      return { failure: { code: 'ERR_TRIAL_HUNG', message } };
    }
    if (execution.status !== 0) {
      const message = `The program ${describeCrash(execution)}${await lastWords(join(folder, 'errors'))}`;
      return { failure: { code: 'ERR_TRIAL_CRASHED', message } };
    }
    checkLoaded(execution);
    return { answer: { execution, checksum: await hashOf(join(folder, 'output')) } };
  });
}
