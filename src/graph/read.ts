import { createReadStream } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { HeapFileError } from './errors.js';
import { HeapGraph } from './heap-graph.js';
import { parseHeapSnapshot } from './heapsnapshot/parse.js';
import { looksLikeJsonLines, readJsonLines } from './json-lines.js';
import type { GraphTables } from './tables.js';
import { CHUNK_BYTES, type Chunks, peek, textChunks } from './text-chunks.js';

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
];

async function readHeapSnapshot(text: Chunks): Promise<GraphTables> {
  const parser = parseHeapSnapshot();
  parser.next();
  for await (const chunk of text) parser.next(chunk);
  return parser.next(null).value as GraphTables;
}

/** Reads a file's bytes, however they are cut into chunks. `name` may hint at the format. */
export async function readGraphChunks(file: Chunks, name = ''): Promise<HeapGraph> {
  const [headBytes, text] = await peek(await textChunks(file), HEAD_BYTES);
  const head = headBytes.toString().trimStart();
  if (head === '' && headBytes.length < HEAD_BYTES) throw new HeapFileError('the file is empty.');
  const foreign = FOREIGN_FORMATS.find(([start]) => start.test(head));
  if (foreign !== undefined) {
    throw new HeapFileError(
      `its first bytes are those of ${foreign[1]}, not of a V8 heap snapshot or a JSON Lines graph.`,
    );
  }
  const read = looksLikeJsonLines(head, name) ? readJsonLines : readHeapSnapshot;
  return new HeapGraph(await read(text));
}

/** Reads a `.heapsnapshot` or a JSON Lines graph, gzipped or not, as a stream. */
export async function readHeapGraph(path: string | URL): Promise<HeapGraph> {
  const name = path instanceof URL ? fileURLToPath(path) : path;
  if (typeof name !== 'string') {
    throw new InvalidArgumentError(`readHeapGraph takes a file's path, not ${describe(path)}.`);
  }
  const file = createReadStream(name, { highWaterMark: CHUNK_BYTES });
  try {
    return await readGraphChunks(file, name);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'EISDIR') {
      throw new HeapFileError(`Cannot read ${name}: it is a directory.`, { cause });
    }
    if (!(cause instanceof HeapFileError)) throw cause;
    throw new HeapFileError(`Cannot read ${name}: ${cause.message}`, { cause: cause.cause });
  } finally {
    file.destroy();
  }
}
