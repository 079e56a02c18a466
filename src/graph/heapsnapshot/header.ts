import { describe } from '../../base/describe.js';
import { HeapFileError } from '../errors.js';

/** How one kind of record is laid out in its flat array. */
export interface RecordLayout {
  readonly noun: 'node' | 'edge';
  readonly fields: readonly string[];
  readonly typeNames: readonly string[];
  /** The number of records that the header claims. It is checked, not trusted. */
  readonly claimedCount: unknown;
}

export interface Header {
  readonly node: RecordLayout;
  readonly edge: RecordLayout;
}

/** Older files have no `detachedness`. */
export const USED_FIELDS = {
  node: ['type', 'name', 'id', 'self_size', 'edge_count', 'detachedness'],
  edge: ['type', 'name_or_index', 'to_node'],
} as const;

export type Field = (typeof USED_FIELDS)[RecordLayout['noun']][number];

function member(value: unknown, key: string): unknown {
  return (value as Record<string, unknown> | null | undefined)?.[key];
}

function isNames(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((name) => typeof name === 'string');
}

/** V8 has four bits for a node's type. Old versions list fewer types than their nodes use. */
function withUnlistedTypes(listed: readonly string[]): string[] {
  const isOldV8 = listed[11] === 'sliced string';
  return Array.from(
    { length: Math.max(listed.length, 16) },
    (_, type) => listed[type] ?? (isOldV8 && type === 12 ? 'symbol' : `type ${type}`),
  );
}

function readLayout(snapshot: unknown, noun: RecordLayout['noun']): RecordLayout {
  const meta = member(snapshot, 'meta');
  const fields = member(meta, `${noun}_fields`);
  if (!isNames(fields)) {
    throw new HeapFileError(
      `snapshot.meta.${noun}_fields must be a list of names, not ${describe(fields)}.`,
    );
  }
  const missing = USED_FIELDS[noun].find(
    (field) => field !== 'detachedness' && !fields.includes(field),
  );
  if (missing !== undefined) {
    throw new HeapFileError(`snapshot.meta.${noun}_fields lacks '${missing}'.`);
  }
  // Writers do not keep this list in step with the fields, so the type names may be elsewhere.
  const types = member(meta, `${noun}_types`);
  const candidates = Array.isArray(types) ? [types[fields.indexOf('type')], ...types] : [];
  const listed = candidates.find(isNames);
  if (listed === undefined) {
    throw new HeapFileError(`snapshot.meta.${noun}_types holds no list of type names.`);
  }
  const typeNames = noun === 'node' ? withUnlistedTypes(listed) : listed;
  return { noun, fields, typeNames, claimedCount: member(snapshot, `${noun}_count`) };
}

export function readHeader(snapshot: unknown): Header {
  return { node: readLayout(snapshot, 'node'), edge: readLayout(snapshot, 'edge') };
}
