// One trial of `forkmark bench` on a program. Its output goes to files, which are read only after it
// has ended, so that the comparison takes no core from it.
import { createHash } from 'node:crypto';
import { closeSync, createReadStream, fstatSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { orElse } from '../../base/errors.js';
import { guardAgainstOrphan } from '../../process/guard.js';
import { withScratchFolder } from '../../process/scratch.js';
import type { Cause, Outcome } from '../trial/protocol.js';
import type { ProgramCollector } from './environment.js';
import { checkLoaded, describeEnding, type Execution, execute } from './execute.js';

interface Limits {
  readonly timeoutMs: number | null;
  readonly signal?: AbortSignal;
}

const KEPT_ERROR_BYTES = 400;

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

async function crashOf(execution: Execution, errorsPath: string): Promise<Cause> {
  const start = Math.max(0, statSync(errorsPath).size - KEPT_ERROR_BYTES);
  const said = (await text(createReadStream(errorsPath, { start }))).trim().replace(/\s+/g, ' ');
  const message = [
    `The program ${describeEnding(execution)}.`,
    execution.log.collectors.size === 0 && 'It never loaded libgc.so.1.',
    said && `Its last words: ${said}`,
  ];
  return { code: 'ERR_TRIAL_CRASHED', message: message.filter(Boolean).join(' ') };
}

export function attempt(
  command: readonly string[],
  collector: ProgramCollector,
  { timeoutMs, signal }: Limits,
): Promise<Outcome<{ execution: Execution; checksum: string }>> {
  signal?.throwIfAborted();
  return withScratchFolder(async (folder) => {
    const [output, errors] = ['output', 'errors'].map((name) => join(folder, name));
    const stdio = [openSync(inputPath(), 'r'), openSync(output, 'a'), openSync(errors, 'a')];
    let leader: number | undefined;
    let late = false;
    // The signal fails if all of the group has ended.
    const kill = () =>
      orElse(false, () => leader !== undefined && process.kill(-leader, 'SIGKILL'));
    const giveUp = () => {
      late = true;
      kill();
    };
    const timer = timeoutMs === null ? undefined : setTimeout(giveUp, timeoutMs);
    signal?.addEventListener('abort', kill);
    const execution = await execute(command, {
      collector,
      folder,
      measured: true,
      stdio,
      // The program leads a process group, so that none of its children outlives the trial.
      detached: true,
      onStart(child, pid) {
        leader = pid;
        guardAgainstOrphan(child, { target: -pid });
      },
    }).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', kill);
      kill();
      for (const descriptor of stdio) closeSync(descriptor);
    });
    signal?.throwIfAborted();
    if (late) {
      const message = 'The program had not ended in time. If it is only slow, raise --timeout.';
      return { failure: { code: 'ERR_TRIAL_HUNG', message } };
    }
    if (execution.status !== 0) return { failure: await crashOf(execution, errors) };
    checkLoaded(execution);
    return { answer: { execution, checksum: await hashOf(output) } };
  });
}
