// The variables of this process that a trial inherits, and that make it another experiment.
import { createHash } from 'node:crypto';

const OF_A_HEAP = /^FORKMARK_(STRESS|TRACE)$/;
/** A trial sets its own collector and log, and a program does not load the addon. */
const OF_A_PROGRAM = /^(GC_|FORKMARK_(?!(COLLECTOR|LOG|ADDON)$))/;

/** A collector's settings are numbers, sizes and switches. */
const SETTING = /^(-?[\d.]{0,12}[kmg]?i?b?|true|false|yes|no)$/i;

/** Other software keeps its keys in `GC_` variables, and result files are passed around. */
const digestOf = (value: string) =>
  `sha256:${createHash('sha256').update(value).digest('hex').slice(0, 8)}`;

export function inheritedVariables(reader: 'heap' | 'program'): Record<string, string> {
  const names = reader === 'heap' ? OF_A_HEAP : OF_A_PROGRAM;
  const variables = Object.entries(process.env).filter(([name]) => names.test(name));
  return Object.fromEntries(
    variables.map(([name, value = '']) => [
      name,
      name.startsWith('GC_') && !SETTING.test(value) ? digestOf(value) : value,
    ]),
  );
}
