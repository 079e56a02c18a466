// Wraps the ways in which Node's threads wake one another, so that unmodified code keeps the two
// rules: pay before waking another thread, and take credit when woken by one.
import { MessagePort, Worker } from 'node:worker_threads';
import type { ThreadProfiler } from './thread-profiler.js';

/** How Node delivers a message to a port. Without it, a thread that messages wake gets no credit. */
const DISPATCH = Symbol.for('nodejs.internal.kHybridDispatch');
const ATOMIC_WRITES = ['add', 'and', 'compareExchange', 'exchange', 'or', 'store', 'sub', 'xor'];

type Method = (...args: unknown[]) => unknown;

function replace(owner: object, key: PropertyKey, wrap: (original: Method) => Method): void {
  const original = Reflect.get(owner, key) as Method | undefined;
  if (original === undefined) return;
  const value = Object.defineProperty(wrap(original), 'name', { value: original.name });
  Object.defineProperty(owner, key, { value, writable: true, configurable: true });
}

function before(owner: object, key: PropertyKey, act: (first: unknown) => void): void {
  replace(
    owner,
    key,
    (original) =>
      function (this: unknown, ...args) {
        act(args[0]);
        return original.apply(this, args);
      },
  );
}

export function watchMeetings(profiler: ThreadProfiler): void {
  const { debtor } = profiler;
  replace(
    Atomics,
    'wait',
    (wait) =>
      (...args) =>
        profiler.wait(() => wait(...args)),
  );
  before(Atomics, 'notify', () => debtor.pay());
  // A thread that finds the flag already set never waits for the notification.
  for (const write of ATOMIC_WRITES) before(Atomics, write, () => debtor.poll());
  replace(Atomics, 'waitAsync', (waitAsync) => (...args) => {
    const outcome = waitAsync(...args) as { value: string | Promise<string> };
    if (typeof outcome.value !== 'string') {
      outcome.value.then((how) => how === 'ok' && debtor.wokenInLoop());
    }
    return outcome;
  });

  before(MessagePort.prototype, 'postMessage', () => debtor.pay());
  before(BroadcastChannel.prototype, 'postMessage', () => debtor.pay());
  before(MessagePort.prototype, DISPATCH, () => debtor.wokenInLoop());
  before(Worker.prototype, 'emit', (event) => event === 'exit' && debtor.wokenInLoop());
}
