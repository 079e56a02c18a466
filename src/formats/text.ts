// From a file's bytes to its text: gzipped or not, UTF-8 or, as PowerShell saves it, UTF-16.
import { readFileSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip, gunzipSync } from 'node:zlib';
import { FormatError, messageOf } from '../base/errors.js';

export type Chunks = AsyncIterable<Buffer>;

export const CHUNK_BYTES = 256 * 1024;

const isGzip = (head: Buffer): boolean => head[0] === 0x1f && head[1] === 0x8b;
const encodingOf = (head: Buffer): string =>
  ({ fffe: 'utf-16le', feff: 'utf-16be' })[head.toString('hex', 0, 2)] ?? 'utf-8';

/** Looks at the first `bytes`, or all that there are, and gives back the whole stream too. */
export async function peek(source: Chunks, bytes: number): Promise<[head: Buffer, whole: Chunks]> {
  const iterator = source[Symbol.asyncIterator]();
  const seen: Buffer[] = [];
  for (let seenBytes = 0; seenBytes < bytes; ) {
    const next = await iterator.next();
    if (next.done) break;
    seen.push(next.value);
    seenBytes += next.value.length;
  }
  const head = Buffer.concat(seen);
  async function* whole(): Chunks {
    try {
      yield head;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return [head.subarray(0, bytes), whole()];
}

async function* gunzip(source: Chunks): Chunks {
  const inflater = createGunzip({ chunkSize: CHUNK_BYTES });
  try {
    // A failure anywhere in the pipeline is thrown by the iteration.
    yield* pipeline(source, inflater, () => {});
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (!code?.startsWith('Z_')) throw cause;
    // The iteration drops what it had not yet handed out.
    const rest: Buffer | null = inflater.read();
    if (rest !== null) yield rest;
    const truncated = code === 'Z_BUF_ERROR';
    const fault = truncated ? 'truncated' : `damaged (${messageOf(cause)})`;
    throw new FormatError(`the gzip data is ${fault} near byte ${inflater.bytesWritten}.`, {
      truncated,
    });
  }
}

/** The text of a file of any size, as UTF-8. A byte-order mark stays. */
export async function* textChunks(file: Chunks): Chunks {
  const [magic, whole] = await peek(file, 2);
  const [mark, text] = await peek(isGzip(magic) ? gunzip(whole) : whole, 2);
  if (encodingOf(mark) === 'utf-8') return yield* text;
  const decoder = new TextDecoder(encodingOf(mark), { ignoreBOM: true });
  for await (const chunk of text) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

/** The text of a file that is read in one piece, without its byte-order mark. */
export function readText(path: string): string {
  const file = readFileSync(path);
  const bytes = isGzip(file) ? gunzipSync(file, { maxOutputLength: 2 ** 28 }) : file;
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}
