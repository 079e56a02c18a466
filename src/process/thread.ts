// The program's side of a launch. It runs before the user's code, in every thread.
import { syncBuiltinESMExports } from 'node:module';
import type { Worker } from 'node:worker_threads';
import { onThreadEnd } from './ending.js';
import { beginReport, folderFor, loadSettings, withPreload } from './folder.js';

/** A workload's process publishes on this diagnostics channel when its set-up is over. */
export const TIMED_RUN = 'forkmark.timed-run';

/** A Worker inherits the preload unless it is given an environment without it. */
function keepInWorkers(preload: string, folder: string): void {
  const threads: { Worker: typeof Worker } = require('node:worker_threads');
  threads.Worker = new Proxy(threads.Worker, {
    construct(target, [file, given], newTarget) {
      const env = given?.env ?? process.env;
      const inherits = typeof env !== 'object' || folderFor(preload, env);
      const options = inherits ? given : { ...given, env: withPreload(env, preload, folder) };
      return Reflect.construct(target, [file, options], newTarget);
    },
  });
  syncBuiltinESMExports();
}

/** Undefined if this thread was not launched with `preload`, or the launch is over. */
export function joinLaunch<Settings, Report>(preload: string) {
  const folder = folderFor(preload, process.env);
  const settings: Settings = folder && loadSettings(folder);
  if (!folder || !settings) return undefined;
  keepInWorkers(preload, folder);
  return {
    settings,
    report: (report: Report) => beginReport(folder, 'next')(report),
    /** Calls `finish` once, as this thread ends. It may interrupt other code. */
    reportAtEnd(finish: () => Report): void {
      const file = beginReport(folder, 'last');
      onThreadEnd(() => file(finish()));
    },
  };
}
