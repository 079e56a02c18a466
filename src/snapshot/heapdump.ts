// `node --import forkmark/heapdump app.js`: a signal writes a heap snapshot, and the app goes on.
import { constants } from 'node:os';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { messageOf } from '../base/errors.js';
import { matchName } from '../base/names.js';
import { escapeControls } from '../base/terminal-text.js';
import { loadAddon } from '../native/addon.js';
import { writeHeapSnapshot } from './heap-snapshot.js';
import { defaultFileName } from './heap-snapshot-options.js';

const say = (text: string) => console.error('forkmark: %s', escapeControls(text));

let writing = false;
let wanted = false;

async function dump(): Promise<void> {
  const folder = process.env.FORKMARK_HEAPDUMP_DIR || process.cwd();
  const allowBlocking = process.env.FORKMARK_HEAPDUMP_BLOCK === '1';
  say(`wrote ${await writeHeapSnapshot(join(folder, defaultFileName()), { allowBlocking })}`);
}

function report(thrown: unknown): void {
  say(messageOf(thrown).replace('{ allowBlocking: true }', 'FORKMARK_HEAPDUMP_BLOCK=1'));
}

/** One clone at a time, since each can take many times the heap. Signals meanwhile add one. */
async function onSignal(): Promise<void> {
  wanted = true;
  if (writing) return;
  writing = true;
  while (wanted) {
    wanted = false;
    await dump().catch(report);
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
  process.on(chosenSignal(), onSignal);
  // Now, and not at the signal, which may come on the day of an outage.
  try {
    loadAddon();
  } catch (thrown) {
    for (const line of messageOf(thrown).split('\n')) say(line);
  }
}

// Workers inherit the preload, and get no signals.
if (isMainThread) {
  if (process.platform === 'win32') say('forkmark/heapdump does nothing: Windows has no SIGUSR2.');
  else listen();
}
