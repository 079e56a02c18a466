import { describe } from './describe.js';
import { InvalidArgumentError } from './errors.js';

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

/** A number of bytes, or text such as `'512MB'`, `'1 GiB'` or `'1.5g'`. */
export type Size = number | string;

const PREFIXES = 'kmgt';
const SIZE_TEXT = /^(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?)?(?:b|bytes?)?$/;

/** Reads a size. Every unit is a power of 1024, however it is spelt, as for the JVM. */
export function parseSize(size: unknown, what = 'size'): number {
  if (typeof size === 'number' && size >= 0 && size <= Number.MAX_SAFE_INTEGER) {
    return Math.floor(size);
  }
  const match = typeof size === 'string' ? SIZE_TEXT.exec(size.trim().toLowerCase()) : null;
  if (match === null) {
    throw new InvalidArgumentError(
      `The ${what} must be a number of bytes or text such as '512MiB' or '1.5g', not ${describe(size)}.`,
    );
  }
  const power = match[2] === undefined ? 0 : PREFIXES.indexOf(match[2]) + 1;
  return Math.floor(Number(match[1]) * 1024 ** power);
}

/** Three significant digits and a binary unit: `1.5 GiB`. */
export function formatSize(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  let power = 0;
  while (power < units.length - 1 && Math.abs(bytes) >= 1024 ** (power + 1)) power++;
  const scaled = bytes / 1024 ** power;
  const rounded = Math.abs(scaled) >= 100 ? Math.round(scaled) : Number(scaled.toPrecision(3));
  return `${rounded} ${units[power]}`;
}
