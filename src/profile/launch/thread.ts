// The program's side of a launch. It runs before the user's code, in every thread.
import { existsSync } from 'node:fs';
import { onThreadEnd } from './ending.js';
import { type Briefing, briefingFor, withPreload } from './environment.js';
import { writeReport } from './reports.js';
import { enrol } from './roll.js';
import { interceptWorkers } from './workers.js';

export interface LaunchedThread<Settings, Report> extends Briefing<Settings> {
  /** Sends the launcher anything that `structuredClone` takes, at once and as often as wanted. */
  report(report: Report): void;
  /** Calls `finish` once, when this thread is about to end. It must be synchronous, and it may interrupt other code. */
  onEnd(finish: () => void): void;
}

/** A Worker inherits the preload unless it is given an environment without it. */
function keepPreloadInWorkers(preload: string, briefing: Briefing): void {
  interceptWorkers((options, proceed) => {
    const env = options?.env ?? process.env;
    if (typeof env !== 'object' || briefingFor(preload, env)) return proceed(options);
    return proceed({ ...options, env: withPreload(env, preload, briefing) });
  });
}

/** Undefined if this thread was not launched with `preload`, or the launch is over. */
export function joinLaunch<Settings, Report>(
  preload: string,
): LaunchedThread<Settings, Report> | undefined {
  const briefing = briefingFor(preload, process.env) as Briefing<Settings> | undefined;
  if (briefing === undefined || !existsSync(briefing.folder)) return undefined;
  keepPreloadInWorkers(preload, briefing);
  let allWritten = true;
  return {
    ...briefing,
    report(report) {
      if (!writeReport(briefing.folder, report)) allWritten = false;
    },
    onEnd(finish) {
      const signOff = enrol(briefing.folder);
      onThreadEnd(() => {
        finish();
        if (allWritten) signOff();
      });
    },
  };
}
