// A file stream starts a write only when its last one has ended, and the parent's never end in a
// clone. So an inherited stream forgets them at its first use, or a log would lose the clone's lines.
import type { WriteStream } from 'node:fs';
import { before } from '../../base/intercept.js';
import { internal, isLoaded } from './internals.js';

/** Ends the run. */
export type Refuse = (what: string, remedy: string) => never;

interface Stream extends WriteStream {
  readonly flags: string | number;
  readonly mode: number;
  readonly _writableState: object;
}

function renew(stream: Stream, refuse: Refuse): void {
  const { path, flags, mode, _writableState: state } = stream;
  if (stream.pending) {
    // The parent would write from the start of the file, over the clone's lines.
    if (!String(flags).startsWith('a')) {
      refuse(`wrote to ${path}, which its parent was still opening`, "Await its 'ready' first");
    }
    const fd = internal<typeof import('node:fs')>('fs').openSync(path, flags, mode);
    Object.assign(stream, { fd });
  }
  // A state has a property for each of the options that it was made from.
  Object.assign(stream, { _writableState: Reflect.construct(state.constructor, [state, stream]) });
}

/** In the clone. */
export function renewFileStreams(refuse: Refuse): void {
  if (!isLoaded('internal/fs/streams')) return;
  const { prototype } = internal<typeof import('node:fs')>('internal/fs/streams').WriteStream;
  const own = new WeakSet<object>();
  before(internal<object>('events'), ['init'], (emitter) => own.add(emitter));
  before(prototype, ['write', 'end'], (self) => {
    if (own.has(self)) return;
    own.add(self);
    const stream = self as Stream;
    if (stream.writable && (stream.pending || stream.writableLength > 0)) renew(stream, refuse);
  });
}
