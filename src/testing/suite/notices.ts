import { writeSync } from 'node:fs';
import { escapeControls } from '../../base/terminal-text.js';
import type { Settings } from './protocol.js';
import { isLate } from './worker/preload.js';

const WRONG_CALL = 2;
const said = new Set<string>();

/** Straight to the descriptor, because runners replace the console and the streams. */
export function sayOnce(text: string): void {
  if (said.has(text)) return;
  said.add(text);
  writeSync(2, `forkmark: ${escapeControls(text)}\n`);
}

/** Ends the runner's process. A thrown error would be reported as that of a test. */
export function refuse(reason: string): never {
  sayOnce(reason);
  return process.exit(WRONG_CALL);
}

export const refuseWatching = (): never =>
  refuse(
    'Watch mode would keep preloads that have changed. Run the suite once, as `vitest run` does.',
  );

export const refuseTestIsolation = (runner: string): never =>
  refuse(`--isolate test is for mocha and vitest. Under ${runner}, each file is isolated.`);

export const sayFresh = (reason: string): void =>
  sayOnce(`Tests run in fresh processes, which each load the preloads: ${reason}.`);

export const sayUnshared = (): void =>
  sayOnce('For the sake of coverage, each test file evaluates the preloaded files again.');

export function sayUnsharedUnderNyc({ preloads }: Settings): void {
  if (preloads.some(isLate)) sayUnshared();
}
