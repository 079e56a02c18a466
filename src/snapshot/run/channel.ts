// What a clone tells its parent. Each message is a frame: its length as a double, and then V8's
// serialization. The clone then waits for a frame in answer, which is mostly empty, so whatever it
// does next comes after the message's effect. Native code ends a run with a negative length, and
// then an error's code and message as text.
import { Buffer } from 'node:buffer';
import type { Socket, SocketConstructorOpts } from 'node:net';
import { messageOf } from '../../base/errors.js';
import { nativeRun } from '../../native/run.js';
import { SnapshotError, type SnapshotErrorCode } from '../errors.js';
import type { Counted } from './coverage/index.js';
import type { HookRequest } from './loader-hooks.js';
import type { Output } from './output.js';
import type { PackedThrow } from './thrown.js';

export type Outcome =
  | { readonly kind: 'returned'; readonly value: unknown }
  | { readonly kind: 'threw'; readonly thrown: PackedThrow };

export type Message = { readonly kind: 'ready' } | Output | HookRequest | Counted | Outcome;

const HEADER_BYTES = Float64Array.BYTES_PER_ELEMENT;
const NOTHING = new Uint8Array(0);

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

const headerOf = (body: Uint8Array) => new Uint8Array(Float64Array.of(body.length).buffer);

/** Throws if the message cannot be serialized. */
export const encode = (message: Message): Uint8Array => channelTools().v8.serialize(message);

/** In the clone. Returns the answer's bytes. */
export function tellEncoded(body: Uint8Array): Buffer {
  nativeRun().sendToParent(headerOf(body), body);
  const header = Buffer.alloc(HEADER_BYTES);
  nativeRun().receiveFromParent(header);
  const answer = Buffer.alloc(header.readDoubleLE());
  nativeRun().receiveFromParent(answer);
  return answer;
}

export const tell = (message: Message): void => void tellEncoded(encode(message));
export const ask = <Answer>(message: Message) => decode(tellEncoded(encode(message))) as Answer;

/** In the parent. */
export function answer(socket: Socket, value?: object): void {
  const body = value ? channelTools().v8.serialize(value) : NOTHING;
  socket.write(Buffer.concat([headerOf(body), body]));
}

function decode(bytes: Buffer): unknown {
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

function messageIn(body: Buffer, isText: boolean): Message {
  if (isText) {
    const [code, ...words] = String(body).split(' ');
    throw new SnapshotError(code as SnapshotErrorCode, words.join(' '));
  }
  try {
    return decode(body) as Message;
  } catch (cause) {
    // Reading a nested value takes more stack than writing it.
    const message = `The function's result cannot leave its clone: ${messageOf(cause)}`;
    throw new SnapshotError('ERR_RUN_UNSUPPORTED', message, { cause });
  }
}

export interface Listener {
  /** The clone waits until `answer` is called. */
  hear(message: Message): void;
  /** The clone has failed the run, a message could not be read, or `hear` threw. */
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
      const length = header.readDoubleLE();
      target = whole === header ? Buffer.allocUnsafe(Math.abs(length)) : header;
      if (whole !== header) listener.hear(messageIn(whole, length < 0));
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
  answer(socket.on('error', () => {}));
  return socket;
}
