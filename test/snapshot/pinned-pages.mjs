// A stand-in for a device: io_uring pins a registered buffer once, and then writes to its pages
// without going through the process's page tables. Linux only.
import assert from 'node:assert/strict';
import { closeSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';

const [SETUP, ENTER, REGISTER] = [425, 426, 427];
const SETUP_NO_MMAP = 1 << 14;
const SETUP_NO_SQARRAY = 1 << 16;
const OP_READ_FIXED = 4;
const ENTER_GETEVENTS = 1;

function libc(funcName, ...paramsValue) {
  const { open, load, DataType } = createRequire(import.meta.url)('ffi-rs');
  open({ library: 'libc', path: '' });
  const paramsType = paramsValue.map(
    (value) => DataType[Buffer.isBuffer(value) ? 'U8Array' : 'I64'],
  );
  return load({ library: 'libc', funcName, retType: DataType.I64, paramsType, paramsValue });
}

/** `memset` returns its first argument. */
const addressOf = (bytes) => BigInt(libc('memset', bytes, 0, 0));

/** Null where io_uring is refused, as in most containers. `read` fills the bytes from a file. */
export function pinForReads(bytes) {
  const memory = Buffer.from(new WebAssembly.Memory({ initial: 2 }).buffer);
  const [rings, request] = [memory.subarray(0, 65536), memory.subarray(65536)];
  // This is a `struct io_uring_params`, with the rings in the caller's own memory.
  const params = Buffer.alloc(120);
  params.writeUInt32LE(SETUP_NO_MMAP | SETUP_NO_SQARRAY, 8);
  params.writeBigUInt64LE(addressOf(request), 72);
  params.writeBigUInt64LE(addressOf(rings), 112);
  const ring = libc('syscall', SETUP, 1, params);
  if (ring < 0) return null;
  const iovec = Buffer.from(new BigUint64Array([addressOf(bytes), BigInt(bytes.length)]).buffer);
  assert.equal(libc('syscall', REGISTER, ring, 0, iovec, 1), 0);
  const tailAt = params.readUInt32LE(44);

  function read(path) {
    const fd = openSync(path);
    request.writeUInt8(OP_READ_FIXED, 0);
    request.writeInt32LE(fd, 4);
    request.writeBigUInt64LE(addressOf(bytes), 16);
    request.writeUInt32LE(bytes.length, 24);
    const reads = rings.readUInt32LE(tailAt) + 1;
    rings.writeUInt32LE(reads, tailAt);
    // No completion is ever taken, so this waits for all so far. The ring has room for two.
    assert.equal(libc('syscall', ENTER, ring, 1, reads, ENTER_GETEVENTS, 0, 0), 1);
    closeSync(fd);
  }
  return { read, close: () => closeSync(ring) };
}
