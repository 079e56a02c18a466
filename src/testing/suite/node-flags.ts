// Node's `--require` and `--import` set up one process, so a warm process must leave them to its clones.

const SET_UP = /^(?:(-r|--require)|--import)(?:=(.*))?$/s;
/** A clone lacks these flags' threads and profiles, and finds its script by its real path. */
const NOT_IN_A_CLONE =
  /^--((experimental[-_])?loader|inspect(-brk|-wait)?|(cpu-|heap-)?prof|trace-event-categories|trace-events-enabled|preserve-symlinks.*)(=|$)/;

export interface SplitFlags {
  readonly requires: string[];
  readonly imports: string[];
  readonly others: string[];
}

export function splitFlags(flags: readonly string[]): SplitFlags {
  const split: SplitFlags = { requires: [], imports: [], others: [] };
  for (let at = 0; at < flags.length; at++) {
    const match = SET_UP.exec(flags[at]);
    if (match === null) split.others.push(flags[at]);
    else (match[1] ? split.requires : split.imports).push(match[2] ?? flags[++at]);
  }
  return split;
}

export const flagAgainstClones = (flags: readonly string[]): string | undefined =>
  flags.find((flag) => NOT_IN_A_CLONE.test(flag));

/** In NODE_OPTIONS, spaces part the flags, and a backslash escapes only between double quotes. */
export const parseNodeOptions = (text = ''): string[] =>
  (text.match(/(?:"(?:\\.|[^"\\])*"|[^ "])+/gs) ?? []).map((flag) =>
    flag.replace(/"((?:\\.|[^"\\])*)"/gs, (_, inner: string) => inner.replace(/\\(.)/gs, '$1')),
  );

export const formatNodeOptions = (flags: readonly string[]): string =>
  flags.map((flag) => `"${flag.replace(/["\\]/g, '\\$&')}"`).join(' ');
