import { pipeline } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../base/errors.js';
import { HeapFileError } from './errors.js';

export type Chunks = AsyncIterable<Buffer>;

export const CHUNK_BYTES = 256 * 1024;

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
    const fault = code === 'Z_BUF_ERROR' ? 'truncated' : `damaged (${messageOf(cause)})`;
    throw new HeapFileError(`the gzip data is ${fault} near byte ${inflater.bytesWritten}.`, {
      cause,
    });
  }
}

async function* fromUtf16(source: Chunks, bigEndian: boolean): Chunks {
  const decoder = new StringDecoder('utf16le');
  let oddByte = Buffer.alloc(0);
  for await (const chunk of source) {
    const joined = Buffer.concat([oddByte, chunk]);
    const units = joined.subarray(0, joined.length & ~1);
    oddByte = joined.subarray(units.length);
    yield Buffer.from(decoder.write(bigEndian ? units.swap16() : units));
  }
}

/** A file's text as UTF-8, whether or not it is gzipped or UTF-16. A byte-order mark stays. */
export async function textChunks(file: Chunks): Promise<Chunks> {
  const [magic, whole] = await peek(file, 2);
  const [mark, text] = await peek(magic.toString('hex') === '1f8b' ? gunzip(whole) : whole, 2);
  const markHex = mark.toString('hex');
  return markHex === 'fffe' || markHex === 'feff' ? fromUtf16(text, markHex === 'feff') : text;
}
