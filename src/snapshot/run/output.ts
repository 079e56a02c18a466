// The parent prints for its clone, so that output goes wherever the test runner has sent its own.
import * as nodeConsole from 'node:console';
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
  | { readonly kind: 'console'; readonly method: (typeof METHODS)[number]; readonly text: string };

type Send = (output: Output) => void;
type Done = (error: null) => void;

/** In the parent. */
export function print(output: Output): void {
  if (output.kind === 'write') process[output.stream].write(output.chunk, output.encoding);
  else console[output.method === 'dir' ? 'log' : output.method](output.text);
}

/** In the parent: Node opens these streams on first use. */
export function openOutput(): void {
  for (const stream of STREAMS) void realProcess()[stream];
}

function forwardStreams(send: Send): void {
  const real = realProcess();
  for (const stream of STREAMS) {
    const write = (chunk: string | Uint8Array, second?: BufferEncoding | Done, third?: Done) => {
      const [encoding, done] = typeof second === 'function' ? [undefined, second] : [second, third];
      if (typeof chunk !== 'string' && !ArrayBuffer.isView(chunk)) {
        throw new TypeError(`process.${stream}.write() takes a string or bytes.`);
      }
      send({ kind: 'write', stream, chunk, encoding });
      if (done) real.nextTick(done, null);
      return true;
    };
    Object.assign(real[stream], { write });
  }
}

/** The consoles of jest and vitest keep lines in memory, which would end with the clone. */
function forwardConsole(send: Send): void {
  const { Writable }: typeof import('node:stream') = require('node:stream');
  let method: (typeof METHODS)[number] = 'log';
  const write = (line: string) => send({ kind: 'console', method, text: line.slice(0, -1) });
  const formatter = new nodeConsole.Console({
    stdout: Object.assign(new Writable(), { write }),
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
  forwardStreams(send);
  if (console !== require('node:console')) forwardConsole(send);
}
