// vitest gives a worker a minute to start, and a preload may need longer. So a worker that is still
// waiting for the warm process is said to have started, and its file is kept until it has.
import type { EventEmitter } from 'node:events';
import { replaceMethod } from '../../../base/intercept.js';
import { isRequest, isResponse } from './vitest-messages.js';

const PATIENCE_MS = 20_000;

/** A worker has no `pid` until its clone has been made. */
export function awaitPreloads(
  worker: EventEmitter & { readonly pid?: number },
  patienceMs = PATIENCE_MS,
) {
  let kept: (() => void)[] | undefined;
  const timer = setTimeout(() => {
    if (worker.pid !== undefined) return;
    worker.emit('message', { __vitest_worker_response__: true, type: 'started' });
    kept = [];
  }, patienceMs).unref();
  replaceMethod(worker, 'send', (send) => (...args) => {
    if (kept === undefined || isRequest(args[0], 'stop')) return send.apply(worker, args);
    return kept.push(() => send.apply(worker, args));
  });
  replaceMethod(worker, 'emit', (emit) => (...args) => {
    const [event, message] = args;
    if (event !== 'message' || !isResponse(message) || message.type !== 'started') {
      return emit.apply(worker, args);
    }
    clearTimeout(timer);
    const sends = kept;
    kept = undefined;
    if (sends === undefined) return emit.apply(worker, args);
    if (message.error) {
      return emit.call(worker, 'error', new Error('It failed to start.', { cause: message.error }));
    }
    for (const send of sends) send();
    return true;
  });
}
