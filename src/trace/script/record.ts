// A record is one element of the file's array. Two records may make one event.
import { describe } from '../../base/describe.js';
import { FormatError, messageOf } from '../../base/errors.js';

export type TraceRecord = Readonly<ReturnType<typeof readFields>>;

type Fields = Record<string, unknown>;

const DECIMAL = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
/** Perfetto's `dur` for a span that never ended. */
const NEVER_ENDED = -1;

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function wrong(field: string, wanted: string, value: unknown): SyntaxError {
  if (value == null) return new SyntaxError(`"${field}" is missing`);
  return new SyntaxError(`"${field}" must be ${wanted}, not ${describe(value)}`);
}

function numberOf(field: string, value: unknown): number | undefined {
  if (value == null) return undefined;
  const number = typeof value === 'string' && DECIMAL.test(value) ? Number(value) : value;
  if (typeof number === 'number' && Number.isFinite(number)) return number;
  throw wrong(field, 'a number', value);
}

function textOf(field: string, value: unknown): string | undefined {
  if (value == null) return undefined;
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  throw wrong(field, 'text', value);
}

/** Some writers put a name where the id belongs. */
function ownerOf(field: string, value: unknown): number | string {
  return typeof value === 'string' && !DECIMAL.test(value) ? value : (numberOf(field, value) ?? 0);
}

function durationOf(value: unknown): number | undefined {
  const durationUs = numberOf('dur', value);
  if (durationUs === undefined || durationUs === NEVER_ENDED) return undefined;
  if (durationUs < 0) throw wrong('dur', '0 or more', value);
  return durationUs;
}

function readFields(fields: Fields, number: number) {
  const { ph: phase } = fields;
  if (typeof phase !== 'string' || phase.length !== 1) throw wrong('ph', 'one character', phase);
  const timeUs = numberOf('ts', fields.ts) ?? (phase === 'M' ? 0 : undefined);
  if (timeUs === undefined) throw wrong('ts', 'a number', undefined);
  // Chrome writes this word in place of arguments that it withholds.
  const args = fields.args === '__stripped__' ? {} : (fields.args ?? {});
  if (!isObject(args)) throw wrong('args', 'an object', args);
  const id2 = isObject(fields.id2) ? fields.id2 : undefined;
  const pid = ownerOf('pid', fields.pid);
  return {
    /** Its place in the file, from 1. */
    number,
    name: textOf('name', fields.name) ?? '',
    category: textOf('cat', fields.cat) ?? '',
    phase: phase === 'I' ? 'i' : phase,
    pid,
    tid: ownerOf('tid', fields.tid),
    timeUs,
    /** Undefined unless this is a complete span. */
    durationUs: phase === 'X' ? durationOf(fields.dur) : undefined,
    threadTimeUs: numberOf('tts', fields.tts),
    cpuUs: numberOf('tdur', fields.tdur),
    id: textOf('id', fields.id ?? id2?.global ?? id2?.local),
    /** Ids of different scopes are unrelated. */
    idScope: (textOf('scope', fields.scope) ?? '') + (id2?.local === undefined ? '' : `\0${pid}`),
    args,
  };
}

/** Undefined for `{}`, with which some writers end a trace. */
export function parseRecord(value: unknown, number: number): TraceRecord | undefined {
  try {
    if (!isObject(value)) throw new SyntaxError('an event must be an object');
    return 'ph' in value || Object.keys(value).length > 0 ? readFields(value, number) : undefined;
  } catch (fault) {
    const name = describe((value as Fields | null)?.name ?? value);
    throw new FormatError(`at event ${number} (${name}): ${messageOf(fault)}.`);
  }
}
