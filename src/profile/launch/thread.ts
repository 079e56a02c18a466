// The program's side of a launch. It runs before the user's code, in every thread.
import { interceptWorkers, onThreadEnd } from './ending.js';
import { enrol, folderFor, load, orElse, reportName, store, withPreload } from './folder.js';

/** A workload's process publishes on this diagnostics channel when its set-up is over. */
export const TIMED_RUN = 'forkmark.timed-run';

export type LaunchedThread<Settings, Report> = NonNullable<
  ReturnType<typeof joinLaunch<Settings, Report>>
>;

/** Undefined if this thread was not launched with `preload`, or the launch is over. */
export function joinLaunch<Settings, Report>(preload: string) {
  const folder = folderFor(preload, process.env);
  const settings = folder && orElse<Settings | null>(null, () => load(folder, 'settings'));
  if (!folder || !settings) return undefined;
  // A Worker inherits the preload unless it is given an environment without it.
  interceptWorkers((options, proceed) => {
    const env = options?.env ?? process.env;
    if (typeof env !== 'object' || folderFor(preload, env)) return proceed(options);
    return proceed({ ...options, env: withPreload(env, preload, folder) });
  });
  let allWritten = true;
  return {
    settings: settings as Settings,
    /** The program must not fail because the launcher has gone or the disk is full. */
    report(report: Report): void {
      if (orElse<unknown>(false, () => store(folder, reportName(), report)) === false)
        allWritten = false;
    },
    /** Calls `finish` once, as this thread ends. It must be synchronous, and may interrupt other code. */
    onEnd(finish: () => void): void {
      const signOff = orElse(null, () => enrol(folder));
      onThreadEnd(() => {
        finish();
        if (allWritten) signOff?.();
      });
    },
  };
}
