/** V8 hashes a longer string by its length alone, so many of one length make a Map quadratic. */
export const LONGEST_HASHED_STRING = 16_383;

/** What stands for a file's text, or any other value, as the key of a Map. */
export function mapKey<Value>(value: Value): Value | string {
  if (typeof value !== 'string' || value.length <= LONGEST_HASHED_STRING) return value;
  // Loaded this late because it is slow to load, and seldom needed.
  const { createHash }: typeof import('node:crypto') = require('node:crypto');
  return `\0${createHash('sha256').update(value, 'utf16le').digest('base64')}`;
}
