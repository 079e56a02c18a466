// `node --import forkmark/heapdump app.js`: SIGUSR2 writes a heap snapshot, and the app goes on.
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { messageOf } from '../base/errors.js';
import { escapeControls } from '../base/terminal-text.js';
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

/** One clone at a time, since each can take several times the heap. Signals meanwhile add one. */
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

// Workers inherit the preload, and get no signals.
if (isMainThread) {
  if (process.platform === 'win32') say('forkmark/heapdump does nothing: Windows has no SIGUSR2.');
  else process.on('SIGUSR2', onSignal);
}
