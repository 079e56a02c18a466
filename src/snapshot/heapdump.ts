// `node --import forkmark/heapdump app.js`: a signal writes a heap snapshot, and the app goes on.
import { constants } from 'node:os';
import { join } from 'node:path';
import { isMainThread, threadId } from 'node:worker_threads';
import { InvalidArgumentError, messageOf } from '../base/errors.js';
import { matchName } from '../base/names.js';
import { parseSize } from '../base/sizes.js';
import { escapeControls } from '../base/terminal-text.js';
import { loadAddon } from '../native/addon.js';
import { writeHeapSnapshot } from './heap-snapshot.js';
import { defaultFileName } from './heap-snapshot-options.js';
import { dumpWhenAsked, Workers } from './heapdump-workers.js';

const MAX_MEMORY = 'FORKMARK_HEAPDUMP_MAX_MEMORY';

const say = (text: string) => console.error('forkmark: %s', escapeControls(text));

function chosenMaxMemory(): number | undefined {
  const given = process.env[MAX_MEMORY]?.trim();
  const bytes = given ? parseSize(given, `variable ${MAX_MEMORY}`) : undefined;
  if (bytes === 0) throw new InvalidArgumentError(`The variable ${MAX_MEMORY} must be above 0.`);
  return bytes;
}

/** The main thread's settings hold for all, since a Worker may have an environment of its own. */
const currentSettings = () => ({
  folder: process.env.FORKMARK_HEAPDUMP_DIR || process.cwd(),
  allowBlocking: process.env.FORKMARK_HEAPDUMP_BLOCK === '1',
  maxMemory: chosenMaxMemory(),
});

async function dump({ folder, ...options }: ReturnType<typeof currentSettings>): Promise<string> {
  try {
    return `wrote ${await writeHeapSnapshot(join(folder, defaultFileName()), options)}`;
  } catch (thrown) {
    const reason = messageOf(thrown)
      .replace('{ allowBlocking: true }', 'FORKMARK_HEAPDUMP_BLOCK=1')
      .replace('maxMemory is', `${MAX_MEMORY} is`);
    return isMainThread ? reason : `left out Worker ${threadId}: ${reason}`;
  }
}

async function dumpEveryThread(workers: Workers): Promise<void> {
  const settings = currentSettings();
  say(await dump(settings));
  await workers.dumpEach(settings);
}

let writing = false;
let wanted = false;

/** One clone at a time, since each can take many times the heap. Signals meanwhile add one round. */
async function onSignal(workers: Workers): Promise<void> {
  wanted = true;
  if (writing) return;
  writing = true;
  while (wanted) {
    wanted = false;
    await dumpEveryThread(workers).catch((thrown) => say(messageOf(thrown)));
  }
  writing = false;
}

/** These cannot be handled, or mean that the program cannot go on. */
const UNFIT = /^SIG(KILL|STOP|SEGV|BUS|FPE|ILL)$/;

function chosenSignal(): string {
  const given = process.env.FORKMARK_HEAPDUMP_SIGNAL?.trim() || 'SIGUSR2';
  const fit = Object.keys(constants.signals).filter((name) => !UNFIT.test(name));
  return matchName('FORKMARK_HEAPDUMP_SIGNAL', /^sig/i.test(given) ? given : `SIG${given}`, fit);
}

function listen(): void {
  const workers = new Workers(say);
  process.on(chosenSignal(), () => onSignal(workers));
  // Faults show now, and not at the signal, which may come on the day of an outage.
  chosenMaxMemory();
  try {
    loadAddon();
  } catch (thrown) {
    for (const line of messageOf(thrown).split('\n')) say(line);
  }
}

if (process.platform === 'win32') {
  if (isMainThread) say('forkmark/heapdump does nothing: Windows has no SIGUSR2.');
} else if (isMainThread) listen();
else dumpWhenAsked(dump);
