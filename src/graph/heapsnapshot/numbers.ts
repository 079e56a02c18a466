import { Byte } from '../../formats/json-limits.js';
import { isSpace, type Parsing, type Scanner } from '../../formats/json-scanner.js';

/** Few enough to stay in the processor's cache until they have been sorted into columns. */
export const BATCH_VALUES = 8192;

const JSON_NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;

/**
 * Where most of the reader's time goes. Adds unsigned integers to the batch, taking each one's
 * comma too, and stops before anything else. Leaves room for one more, and returns the new count.
 */
function takePlainNumbers(scanner: Scanner, batch: Float64Array, countBefore: number): number {
  const { bytes } = scanner;
  // A sentinel: no inner loop passes a comma.
  const lastComma = bytes.lastIndexOf(Byte.Comma);
  let count = countBefore;
  let { position } = scanner;
  while (position < lastComma && count < BATCH_VALUES - 1) {
    let next = position;
    let byte = bytes[next];
    while (byte <= Byte.Space && isSpace(byte)) byte = bytes[++next];
    let value = byte - Byte.Zero;
    if (value >>> 0 > 9) break;
    byte = bytes[++next];
    while ((byte - Byte.Zero) >>> 0 <= 9) {
      value = value * 10 + (byte - Byte.Zero);
      byte = bytes[++next];
    }
    if (byte !== Byte.Comma) {
      while (isSpace(byte)) byte = bytes[++next];
      if (byte !== Byte.Comma) break;
    }
    batch[count++] = value;
    position = next + 1;
  }
  scanner.position = position;
  return count;
}

/** Reads an array of numbers. A batch is valid only during the call that receives it. */
export function* readNumbers(
  scanner: Scanner,
  onBatch: (batch: Float64Array) => void,
): Parsing<void> {
  const batch = new Float64Array(BATCH_VALUES);
  let count = 0;
  yield* scanner.list(Byte.OpenBracket, function* () {
    count = takePlainNumbers(scanner, batch, count);
    batch[count++] = Number(yield* scanner.word(JSON_NUMBER, 'a number'));
    if (count < BATCH_VALUES) return;
    onBatch(batch);
    count = 0;
  });
  onBatch(batch.subarray(0, count));
}
