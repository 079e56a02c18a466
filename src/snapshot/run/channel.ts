// What a clone tells its parent: each message is its length, and then V8's serialization. The clone
// then waits for a byte, so whatever it does next comes after the message's effect.
import type { Socket, SocketConstructorOpts } from 'node:net';
import { nativeRun } from '../../native/run.js';
import type { Output } from './output.js';
import type { PackedThrow } from './thrown.js';

export type Outcome =
  | { readonly kind: 'returned'; readonly value: unknown }
  | { readonly kind: 'threw'; readonly thrown: PackedThrow };

export type Message = { readonly kind: 'ready' } | Output | Outcome;

const HEADER_BYTES = Float64Array.BYTES_PER_ELEMENT;
const ANSWER = Buffer.alloc(1);

interface Tools {
  readonly net: typeof import('node:net');
  readonly v8: typeof import('node:v8');
  /** For every socket: what is read into it is copied out at once. */
  readonly readBuffer: Buffer;
}
let tools: Tools | undefined;

/** Call it in the parent first, or each clone would load them again. */
export function channelTools(): Tools {
  tools ??= {
    net: require('node:net'),
    v8: require('node:v8'),
    readBuffer: Buffer.allocUnsafeSlow(1 << 18),
  };
  return tools;
}

/** In the clone. If the message cannot be serialized, this throws and sends nothing. */
export function tell(fd: number, message: Message): void {
  const bytes = channelTools().v8.serialize(message);
  nativeRun().tellParent(fd, new Uint8Array(Float64Array.of(bytes.length).buffer), bytes);
}

function decode(bytes: Buffer): Message {
  const reader = new (channelTools().v8.DefaultDeserializer)(bytes);
  // Node would return views of the message itself, with its other bytes in their `buffer`.
  const hooks = reader as unknown as { _readHostObject(): NodeJS.ArrayBufferView };
  const readView = hooks._readHostObject.bind(reader);
  hooks._readHostObject = () => {
    const view = readView();
    const own = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
    return Buffer.isBuffer(view) ? Buffer.from(own) : Reflect.construct(view.constructor, [own]);
  };
  reader.readHeader();
  return reader.readValue();
}

export interface Listener {
  /** Returns whether to answer. */
  hear(message: Message): boolean;
  /** A message could not be read, or `hear` threw. */
  fail(thrown: unknown): void;
}

/** In the parent. The socket owns `fd`. The first message is answered in advance. */
export function listen(fd: number, listener: Listener): Socket {
  const { net, readBuffer } = channelTools();
  const header = Buffer.alloc(HEADER_BYTES);
  let target = header;
  let filled = 0;

  function take(piece: Buffer): void {
    for (let at = 0; at < piece.length; ) {
      const copied = piece.copy(target, filled, at);
      at += copied;
      filled += copied;
      if (filled < target.length) return;
      const whole = target;
      filled = 0;
      target = whole === header ? Buffer.allocUnsafe(header.readDoubleLE()) : header;
      if (whole !== header && listener.hear(decode(whole))) socket.write(ANSWER);
    }
  }

  function callback(count: number): boolean {
    try {
      take(readBuffer.subarray(0, count));
      return true;
    } catch (thrown) {
      listener.fail(thrown);
      return false;
    }
  }

  // Not as a stream, which would stop when a test fakes `process.nextTick`.
  const options = { fd, onread: { buffer: readBuffer, callback } };
  const socket = new net.Socket(options as SocketConstructorOpts);
  // Only the clone's death causes one, and its watcher reports that.
  socket.on('error', () => {}).write(ANSWER);
  return socket;
}
