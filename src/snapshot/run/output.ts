// The parent prints for its clone, so that output goes wherever the test runner has sent its own.
import * as nodeConsole from 'node:console';
import { internal } from './internals.js';
import { realProcess } from './realm.js';

const STREAMS = ['stdout', 'stderr'] as const;
/** Node's other methods print through these. */
const METHODS = ['log', 'info', 'debug', 'warn', 'error', 'dir'] as const;

export type Output =
  | {
      readonly kind: 'write';
      readonly stream: (typeof STREAMS)[number];
      readonly chunk: string | Uint8Array;
      readonly encoding: BufferEncoding | undefined;
    }
  | { readonly kind: 'console'; readonly method: (typeof METHODS)[number]; readonly text: string }
  | { readonly kind: 'warning'; readonly text: string };

const streams = () => internal<typeof import('node:stream')>('stream');

type Send = (output: Output) => void;

/** In the parent. */
export function print(output: Output): void {
  if (output.kind === 'write') process[output.stream].write(output.chunk, output.encoding);
  else if (output.kind === 'warning') process.emitWarning(output.text);
  else console[output.method === 'dir' ? 'log' : output.method](output.text);
}

/** In the parent: Node opens these streams on first use. */
export function openOutput(): void {
  for (const stream of STREAMS) void realProcess()[stream];
}

/** How many calls of a spy are under way whose output has been sent already. */
let echoes = 0;

/** Ends a spy's call in the clone without failing the run. */
const ECHO_REFUSED = new Error('The parent passes this output on.');

/** A spy may pass its text on by a socket of the parent's. The parent's own call does that. */
export function stopEcho(): void {
  if (echoes > 0) throw ECHO_REFUSED;
}

function forwardStream(name: (typeof STREAMS)[number], send: Send): void {
  const stream = realProcess()[name];
  const forward = (chunk: string | Uint8Array, encoding: unknown) => {
    const isNamed = typeof chunk === 'string' && typeof encoding === 'string';
    const known = isNamed ? (encoding as BufferEncoding) : undefined;
    if (echoes === 0) send({ kind: 'write', stream: name, chunk, encoding: known });
  };
  // The old state may be waiting for the end of one of the parent's writes.
  const State = Reflect.get(streams().Writable, 'WritableState');
  Object.assign(stream, {
    _writableState: new State({ decodeStrings: false, autoDestroy: false }, stream, false),
    _writev: null,
    _final: null,
    _write(chunk: string | Uint8Array, encoding: string, done: () => void) {
      forward(chunk, encoding);
      done();
    },
  });
  if (!Object.hasOwn(stream, 'write')) return;
  // A spy hears each write in both processes, and what it lets through is printed by the parent.
  stream.write = new Proxy(stream.write, {
    apply(spy, self, args) {
      if (typeof args[0] === 'string' || ArrayBuffer.isView(args[0]))
        forward(args[0] as Uint8Array, args[1]);
      echoes++;
      try {
        return Reflect.apply(spy, self, args);
      } catch (thrown) {
        if (thrown === ECHO_REFUSED) return true;
        throw thrown;
      } finally {
        echoes--;
      }
    },
  });
}

/** The consoles of jest and vitest keep lines in memory, which would end with the clone. */
function forwardConsole(send: Send): void {
  let method: (typeof METHODS)[number] = 'log';
  const write = (line: string) => send({ kind: 'console', method, text: line.slice(0, -1) });
  const formatter = new nodeConsole.Console({
    stdout: Object.assign(new (streams().Writable)(), { write }),
    ignoreErrors: false,
  });
  for (const [name, format] of Object.entries(formatter)) {
    const present: unknown = Reflect.get(console, name);
    // A test may be about to look at what its mock has recorded.
    if (typeof present !== 'function' || 'mock' in present) continue;
    Reflect.set(console, name, (...values: unknown[]) => {
      method =
        METHODS.find((known) => known === name) ?? (/trace|assert/.test(name) ? 'error' : 'log');
      format(...values);
    });
  }
}

/** In the clone. */
export function forwardOutput(send: Send): void {
  for (const name of STREAMS) forwardStream(name, send);
  if (console !== require('node:console')) forwardConsole(send);
}
