// From a file's bytes to its text: gzipped or not, UTF-8 or, as PowerShell saves it, UTF-16.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { constants, createGunzip, gunzipSync } from 'node:zlib';
import { FormatError, messageOf } from '../base/errors.js';
import { formatSize, KiB, MiB } from '../base/sizes.js';

export type Chunks = AsyncIterable<Buffer>;

export const CHUNK_BYTES = 256 * KiB;
/** For a file that is read in one piece, both before and after it is unzipped. */
const MOST_WHOLE_BYTES = 256 * MiB;
/** Enough to tell a format, and at most 4 MiB when unzipped. */
const START_BYTES = 4 * KiB;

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

/** Fills as much of `into` as the file has, and returns that part. */
function readUpTo(fd: number, into: Buffer): Buffer {
  let filled = 0;
  for (let got = 1; got > 0 && filled < into.length; filled += got)
    got = readSync(fd, into, filled, into.length - filled, null);
  return into.subarray(0, filled);
}

/** The text that a file's first bytes hold. They may end anywhere. */
function decodeStart(start: Buffer): string {
  const bytes = isGzip(start) ? gunzipSync(start, { finishFlush: constants.Z_SYNC_FLUSH }) : start;
  return new TextDecoder(encodingOf(bytes)).decode(bytes, { stream: true });
}

function withOpenFile<Result>(path: string, use: (fd: number) => Result): Result {
  const fd = openSync(path, 'r');
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** The first few thousand characters of a file of any size, without its byte-order mark. */
export const readTextStart = (path: string): string =>
  withOpenFile(path, (fd) => decodeStart(readUpTo(fd, Buffer.alloc(START_BYTES))));

const tooLarge = () => new Error(`it is longer than the limit of ${formatSize(MOST_WHOLE_BYTES)}`);

function readWhole(fd: number, checkStart?: (start: string) => void): Buffer {
  const parts = [readUpTo(fd, Buffer.alloc(START_BYTES))];
  if (parts[0].length < START_BYTES) return parts[0];
  checkStart?.(decodeStart(parts[0]));
  if (fstatSync(fd).size > MOST_WHOLE_BYTES) throw tooLarge();
  // A pipe has no size.
  for (let bytes = START_BYTES; bytes <= MOST_WHOLE_BYTES; bytes += CHUNK_BYTES) {
    const part = readUpTo(fd, Buffer.allocUnsafe(CHUNK_BYTES));
    parts.push(part);
    if (part.length < CHUNK_BYTES && bytes + part.length <= MOST_WHOLE_BYTES)
      return Buffer.concat(parts);
  }
  throw tooLarge();
}

function gunzipWhole(file: Buffer): Buffer {
  try {
    return gunzipSync(file, { maxOutputLength: MOST_WHOLE_BYTES });
  } catch (thrown) {
    throw (thrown as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : thrown;
  }
}

/**
 * The text of a file that is read in one piece, without its byte-order mark. Unless the file is
 * tiny, `checkStart` sees its start first, and can throw to leave the rest unread.
 */
export function readText(path: string, checkStart?: (start: string) => void): string {
  const file = withOpenFile(path, (fd) => readWhole(fd, checkStart));
  const bytes = isGzip(file) ? gunzipWhole(file) : file;
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}
