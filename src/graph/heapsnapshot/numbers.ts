import { NumberList } from '../number-list.js';
import { Byte, isSpace, type Parsing, type Scanner } from './scanner.js';

const JSON_NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;

/**
 * Where nearly all of the reader's time goes. Takes unsigned integers, each with its comma, and
 * stops before anything else. The chunk's last comma is a sentinel for the inner loops.
 */
function takePlainNumbers(scanner: Scanner, list: NumberList): void {
  const { bytes } = scanner;
  const { open } = list;
  const lastComma = bytes.lastIndexOf(Byte.Comma);
  let { used } = list;
  let { position } = scanner;
  while (position < lastComma && used < open.length) {
    let next = position;
    let byte = bytes[next];
    while (byte <= Byte.Space && isSpace(byte)) byte = bytes[++next];
    let value = byte - Byte.Zero;
    if (value < 0 || value > 9) break;
    byte = bytes[++next];
    while (byte >= Byte.Zero && byte <= Byte.Zero + 9) {
      value = value * 10 + (byte - Byte.Zero);
      byte = bytes[++next];
    }
    while (byte <= Byte.Space && isSpace(byte)) byte = bytes[++next];
    if (byte !== Byte.Comma) break;
    open[used++] = value;
    position = next + 1;
  }
  scanner.position = position;
  list.advanceTo(used);
}

export function* readNumbers(scanner: Scanner): Parsing<NumberList> {
  const list = new NumberList();
  yield* scanner.list(Byte.OpenBracket, function* () {
    takePlainNumbers(scanner, list);
    list.push(Number(yield* scanner.word(JSON_NUMBER, 'a number')));
  });
  return list;
}
