// Makes `process` the clone's own.
import { internal, isLoaded } from './internals.js';
import { realProcess } from './realm.js';

/** The parent's listeners for these would report to its runner, or delete its files. */
const PROCESS_EVENTS = /^(SIG|exit$|beforeExit$|uncaughtException|unhandledRejection$)/;
/** `node:domain` adds this listener beside any other, and it handles nothing. */
const DOMAIN_LISTENER = 'domainUncaughtExceptionClear';

export interface ProcessEnds {
  threw(thrown: unknown): void;
  exited(status: number): void;
}

export function takeOverProcess(pid: number, ends: ProcessEnds): void {
  const real = realProcess();
  for (const owner of new Set([process, real])) {
    Object.defineProperty(owner, 'pid', { value: pid });
    for (const event of owner.eventNames()) {
      if (PROCESS_EVENTS.test(String(event))) owner.removeAllListeners(event);
    }
  }
  // `node:domain` replaces the public function with one that throws.
  internal<NodeJS.Process>('internal/process/execution').setUncaughtExceptionCaptureCallback(null);
  const events: NodeJS.EventEmitter = real;
  for (const event of ['uncaughtException', 'unhandledRejection']) {
    events.on(event, (thrown: unknown) => {
      const listeners = events.listeners(event).filter(({ name }) => name !== DOMAIN_LISTENER);
      // The function may have come to listen itself.
      if (listeners.length === 1) ends.threw(thrown);
    });
  }
  real.on('exit', ends.exited);
}

/** The handler of a domain that the caller is in would take the function's errors. */
export function leaveDomains(): void {
  if (!isLoaded('domain')) return;
  const domains = internal<{ readonly _stack: { exit(): void }[] }>('domain');
  while (domains._stack.length > 0) domains._stack.at(-1)?.exit();
}
