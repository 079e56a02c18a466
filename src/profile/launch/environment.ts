// How a launch reaches the program: through variables that Workers and child processes inherit.

const VARIABLE = 'FORKMARK_LAUNCH';

/** What the launcher tells every thread of the program. */
export interface Briefing<Settings = unknown> {
  /** Where threads leave their reports. */
  readonly folder: string;
  readonly settings: Settings;
}

/** By preload, because one launched program may launch another. */
function briefings(env: NodeJS.ProcessEnv): Record<string, Briefing | undefined> {
  return JSON.parse(env[VARIABLE] ?? '{}');
}

const requireOption = (preload: string): string =>
  `--require "${preload.replace(/["\\]/g, '\\$&')}"`;

export function briefingFor(preload: string, env: NodeJS.ProcessEnv): Briefing | undefined {
  return env.NODE_OPTIONS?.includes(requireOption(preload)) ? briefings(env)[preload] : undefined;
}

export function withPreload(
  env: NodeJS.ProcessEnv,
  preload: string,
  briefing: Briefing,
): NodeJS.ProcessEnv {
  return {
    ...env,
    NODE_OPTIONS: `${requireOption(preload)} ${env.NODE_OPTIONS ?? ''}`.trimEnd(),
    [VARIABLE]: JSON.stringify({ ...briefings(env), [preload]: briefing }),
  };
}
