import { describe } from '../../base/describe.js';
import { HeapFileError } from '../errors.js';
import type { GraphTables } from '../tables.js';
import { readHeader } from './header.js';
import { readNumbers } from './numbers.js';
import { Byte, type Parsing, Scanner } from './scanner.js';
import { readStrings } from './strings.js';
import { type Sections, tabulate } from './tabulate.js';
import { readValue, skipValue } from './values.js';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');

const SECTION_READERS: { [Key in keyof Sections]: (scanner: Scanner) => Parsing<Sections[Key]> } = {
  *snapshot(scanner) {
    return readHeader(yield* readValue(scanner, "the 'snapshot' header"));
  },
  nodes: readNumbers,
  edges: readNumbers,
  strings: readStrings,
};

function* readMember(scanner: Scanner, found: Map<string, unknown>): Parsing<void> {
  if ((yield* scanner.peek()) !== Byte.Quote) throw scanner.unexpected('a key');
  const keyOffset = scanner.offset;
  const key = (yield* readValue(scanner, 'the key')) as string;
  if (key === 'nodeClassNames') {
    throw new HeapFileError(
      `the key 'nodeClassNames' at byte ${keyOffset} marks JavaScriptCore's format, which Safari ` +
        "and Bun's generateHeapSnapshot() write. In Bun, use writeHeapSnapshot() from node:v8.",
    );
  }
  if (found.has(key)) {
    throw new HeapFileError(`the key ${describe(key)} comes a second time at byte ${keyOffset}.`);
  }
  scanner.section = key;
  yield* scanner.expect(Byte.Colon);
  if (Object.hasOwn(SECTION_READERS, key)) {
    found.set(key, yield* SECTION_READERS[key as keyof Sections](scanner));
  } else {
    yield* skipValue(scanner);
  }
}

/** Parses a whole `.heapsnapshot`. It finishes only when it is told that the input has ended. */
export function* parseHeapSnapshot(): Parsing<GraphTables> {
  const scanner = new Scanner();
  yield* scanner.has(BYTE_ORDER_MARK.length);
  if (BYTE_ORDER_MARK.equals(scanner.bytes.subarray(0, BYTE_ORDER_MARK.length))) {
    scanner.position = BYTE_ORDER_MARK.length;
  }
  const found = new Map<string, unknown>();
  yield* scanner.list(Byte.OpenBrace, () => readMember(scanner, found));
  const missing = Object.keys(SECTION_READERS).filter((key) => !found.has(key));
  if (missing.length > 0) {
    throw new HeapFileError(
      `the file is JSON but not a heap snapshot: its top level lacks '${missing.join("', '")}'.`,
    );
  }
  scanner.section = undefined;
  if ((yield* scanner.peek()) !== Byte.End) throw scanner.unexpected('the end of the file');
  return tabulate(Object.fromEntries(found) as unknown as Sections);
}
