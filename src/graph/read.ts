import { createReadStream } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe } from '../base/describe.js';
import { FormatError, fileError, InvalidArgumentError } from '../base/errors.js';
import { CHUNK_BYTES, type Chunks, peek, textChunks } from '../formats/text.js';
import { HeapFileError } from './errors.js';
import { HeapGraph } from './heap-graph.js';
import { parseHeapSnapshot } from './heapsnapshot/parse.js';
import { looksLikeJsonLines, readJsonLines } from './json-lines.js';
import type { GraphTables } from './tables.js';

const HEAD_BYTES = 64 * 1024;
const FOREIGN_FORMATS: readonly [RegExp, string][] = [
  [/^JAVA PROFILE/, "a JVM's HPROF dump"],
  [/^go1\.\d+ heap dump/, "a Go program's heap dump"],
  [/^.ELF|^MDMP/, 'a core dump or a program'],
  [/^PK\p{Cc}{2}/u, 'a zip archive'],
  [/^version https:\/\/git-lfs/, 'a Git LFS pointer'],
  [/^\s*</, 'HTML or XML'],
  [/^\s*\{\s*"nodes"\s*:\s*\[\s*\{[^\]]*"callFrame"/, 'a CPU profile'],
  [/^\s*\{\s*"head"\s*:\s*\{\s*"callFrame"/, 'a sampling heap profile'],
  [/^\s*\{\s*"traceEvents"/, 'a trace'],
];

async function readHeapSnapshot(text: Chunks): Promise<GraphTables> {
  const parser = parseHeapSnapshot();
  parser.next();
  for await (const chunk of text) parser.next(chunk);
  return parser.next(null).value as GraphTables;
}

async function readTables(file: Chunks, name: string): Promise<GraphTables> {
  const [headBytes, text] = await peek(textChunks(file), HEAD_BYTES);
  const head = headBytes.toString().trimStart();
  if (head === '' && headBytes.length < HEAD_BYTES) throw new HeapFileError('the file is empty.');
  const foreign = FOREIGN_FORMATS.find(([start]) => start.test(head));
  if (foreign !== undefined) {
    throw new HeapFileError(
      `its first bytes are those of ${foreign[1]}, not of a V8 heap snapshot or a JSON Lines graph.`,
    );
  }
  return looksLikeJsonLines(head, name) ? readJsonLines(text) : readHeapSnapshot(text);
}

/** Reads a file's bytes, however they are cut into chunks. `name` may hint at the format. */
export async function readGraphChunks(file: Chunks, name = 'the heap'): Promise<HeapGraph> {
  try {
    return new HeapGraph(await readTables(file, name));
  } catch (cause) {
    const { code, syscall, path, message } = cause as NodeJS.ErrnoException;
    if (cause instanceof HeapFileError || cause instanceof FormatError || code === 'EISDIR') {
      const fault = code === 'EISDIR' ? 'it is a directory.' : message;
      throw new HeapFileError(`Cannot read ${name}: ${fault}`, { cause });
    }
    // A RangeError is an array for which there is no memory.
    const isNameless = cause instanceof RangeError || (syscall !== undefined && path === undefined);
    throw isNameless ? fileError(`read ${name}`, cause) : cause;
  }
}

/** Reads a `.heapsnapshot` or a JSON Lines graph, gzipped or not, as a stream. */
export async function readHeapGraph(path: string | URL): Promise<HeapGraph> {
  const name = path instanceof URL ? fileURLToPath(path) : path;
  if (typeof name !== 'string') {
    throw new InvalidArgumentError(`readHeapGraph takes a file's path, not ${describe(path)}.`);
  }
  const file = createReadStream(name, { highWaterMark: CHUNK_BYTES });
  return readGraphChunks(file, name).finally(() => file.destroy());
}
