import { describe } from '../../base/describe.js';
import { type Parsing, Scanner } from '../../formats/json-scanner.js';
import { HeapFileError } from '../errors.js';
import type { GraphTables } from '../tables.js';
import { type Header, readHeader } from './header.js';
import { readNumbers } from './numbers.js';
import { Records } from './records.js';
import { StringTable } from './strings.js';
import { tabulate } from './tabulate.js';

const SECTIONS = ['snapshot', 'nodes', 'edges', 'strings'];

/** The file's top-level object, whose keys may come in any order. */
class Document {
  private readonly scanner = new Scanner('a heap snapshot');
  private readonly seenSections = new Set<string>();
  private readonly strings = new StringTable();
  private body: { header: Header; nodes: Records; edges: Records } | undefined;
  /** Numbers that came before the header that explains them. */
  private readonly early = { nodes: [] as Float64Array[], edges: [] as Float64Array[] };

  *parse(): Parsing<GraphTables> {
    const { scanner } = this;
    yield* scanner.skipByteOrderMark();
    yield* scanner.object((key, offset) => this.readMember(key, offset));
    const missing = SECTIONS.filter((key) => !this.seenSections.has(key));
    if (this.body === undefined || missing.length > 0) {
      throw new HeapFileError(
        `the file is JSON but not a heap snapshot: its top level lacks '${missing.join("', '")}'.`,
      );
    }
    yield* scanner.end();
    return tabulate({ ...this.body, strings: this.strings });
  }

  private *readMember(key: string, offset: number): Parsing<void> {
    const { scanner } = this;
    this.checkKey(key, offset);
    if (key === 'snapshot') {
      this.begin(readHeader(yield* scanner.value("the 'snapshot' header")));
    } else if (key === 'nodes' || key === 'edges') {
      const records = this.body?.[key];
      yield* readNumbers(scanner, (batch) =>
        records ? records.add(batch) : this.early[key].push(batch.slice()),
      );
    } else if (key === 'strings') {
      yield* this.strings.read(scanner);
    } else {
      yield* this.seenSections.size > 0 ? scanner.skip() : scanner.skipPreamble();
    }
  }

  private checkKey(key: string, offset: number): void {
    if (key === 'nodeClassNames') {
      throw new HeapFileError(
        `the key 'nodeClassNames' at byte ${offset} marks JavaScriptCore's format, which Safari ` +
          "and Bun's generateHeapSnapshot() write. In Bun, use writeHeapSnapshot() from node:v8.",
      );
    }
    if (this.seenSections.has(key)) {
      throw new HeapFileError(`the key ${describe(key)} comes a second time at byte ${offset}.`);
    }
    if (SECTIONS.includes(key)) this.seenSections.add(key);
  }

  private begin(header: Header): void {
    this.body = { header, nodes: new Records(header.node), edges: new Records(header.edge) };
    for (const key of ['nodes', 'edges'] as const) {
      for (const batch of this.early[key].splice(0)) this.body[key].add(batch);
    }
  }
}

/** Parses a whole `.heapsnapshot`. It finishes only when it is told that the input has ended. */
export function parseHeapSnapshot(): Parsing<GraphTables> {
  return new Document().parse();
}
