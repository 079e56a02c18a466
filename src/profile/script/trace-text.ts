import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';

const CHUNK_BYTES = 256 * 1024;
const GZIP_MAGIC = 0x1f8b;
const UTF16_MARKS: Record<number, string> = { 65534: 'utf-16le', 65279: 'utf-16be' };

async function openBytes(path: string): Promise<Readable> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
  const bytes = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  if (buffer.readUInt16BE() !== GZIP_MAGIC) return bytes;
  // A failure of either stream reaches whoever reads the last one.
  return pipeline(bytes, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
}

/** A file's text in pieces: gzipped or not, UTF-8 or, as PowerShell saves it, UTF-16. */
export async function* readText(path: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of await openBytes(path)) {
    decoder ??= new TextDecoder(UTF16_MARKS[(chunk[0] << 8) | chunk[1]] ?? 'utf-8');
    yield decoder.decode(chunk, { stream: true });
  }
}
