// Wraps the ways in which Node's threads wake one another, so that unmodified code keeps the two
// rules: pay before waking another thread, and take credit when woken by one.
import { isMainThread, MessagePort, Worker } from 'node:worker_threads';
import { before, replaceMethod } from '../../../base/intercept.js';
import type { ThreadProfiler } from './thread-profiler.js';

/** How Node delivers a message to a port. Without it, a thread that messages wake gets no credit. */
const DISPATCH = Symbol.for('nodejs.internal.kHybridDispatch');
const ATOMIC_WRITES = ['add', 'and', 'compareExchange', 'exchange', 'or', 'store', 'sub', 'xor'];

export function interceptWakeups(profiler: ThreadProfiler): void {
  const { delay } = profiler;
  replaceMethod(Atomics, 'wait', (wait) => (cells, index, value, timeoutMs) => {
    return profiler.wait(() => wait(cells, index, value, timeoutMs));
  });
  before(Atomics, ['notify'], () => delay.pay());
  // A thread that finds the flag already set never waits for the notification.
  before(Atomics, ATOMIC_WRITES, delay.poll);
  replaceMethod(Atomics, 'waitAsync', (waitAsync) => (...args) => {
    const outcome = waitAsync(...args) as { value: string | Promise<string> };
    if (typeof outcome.value !== 'string') {
      outcome.value.then((how) => how === 'ok' && delay.wokenInLoop());
    }
    return outcome;
  });

  before(MessagePort.prototype, ['postMessage'], () => delay.pay());
  before(BroadcastChannel.prototype, ['postMessage'], () => delay.pay());
  if (!isMainThread) process.on('exit', () => delay.pay());
  before(MessagePort.prototype, [DISPATCH], () => delay.wokenInLoop());
  before(Worker.prototype, ['emit'], (_worker, [event]) => {
    if (event === 'exit') delay.wokenInLoop();
  });
}
