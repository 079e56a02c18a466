// Runs a user's command with a preload in each of its Node threads. See thread.ts for the other side.
import type { ChildProcess, StdioOptions } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { orElse } from '../base/errors.js';
import { escapeControls } from '../base/terminal-text.js';
import { readReports, storeSettings, unfinishedThreads, withPreload } from './folder.js';
import { runToEnd } from './program.js';
import { SignalRelay } from './relay.js';
import { withScratchFolder } from './scratch.js';

export type Run<Report> = Awaited<ReturnType<typeof launch<Report>>>;

interface LaunchOptions {
  /** The real path of a CommonJS file that calls `joinLaunch(__filename)`. */
  readonly preload: string;
  readonly settings: object;
  readonly stdio: StdioOptions;
  readonly onStart?: (program: ChildProcess) => void;
}

const PATIENCE_MS = 3000;

export const say = (text: string): void => console.error(`forkmark: ${escapeControls(text)}`);

/** After Ctrl-C a shell or npm may die at once, while the Node under it is still reporting. */
async function awaitStragglers(folder: string): Promise<void> {
  const anyAlive = () =>
    unfinishedThreads(folder).some(({ pid }) => orElse(false, () => process.kill(pid, 0)));
  const deadlineMs = performance.now() + PATIENCE_MS;
  while (anyAlive() && performance.now() < deadlineMs) await setTimeout(10);
}

/** A run is `interrupted` if the launcher got a signal, even one that the program survived. */
export function launch<Report>(command: readonly string[], options: LaunchOptions) {
  const relay = new SignalRelay();
  return withScratchFolder(async (folder) => {
    storeSettings(folder, options.settings);
    const env = withPreload(process.env, options.preload, folder);
    const ending = await runToEnd(command, { stdio: options.stdio, env }, (program) => {
      relay.relayTo(program);
      options.onStart?.(program);
    });
    const interrupted = relay.received !== null;
    if (interrupted) await awaitStragglers(folder);
    const unfinished = unfinishedThreads(folder);
    return { ...ending, interrupted, unfinished, reports: readReports<Report>(folder) };
  }).finally(() => relay.close());
}
