import { InvalidArgumentError } from '../base/errors.js';
import { checkRunOptions, type RunOptions, run } from '../snapshot/run/run.js';
import { checkFunction } from './arguments.js';

/** What ends the clone when the runner gives the test up. jest offers nothing of the kind. */
function runnerLimits(self: unknown, context: unknown): RunOptions {
  const { signal } = Object(context); // node:test and vitest
  const { runnable, timeout } = Object(self); // mocha
  const timeoutMs = typeof runnable === 'function' ? timeout.call(self) : 0;
  return {
    signal: signal instanceof AbortSignal ? signal : undefined,
    timeoutMs: timeoutMs || undefined,
  };
}

/**
 * Makes a test that runs `fn` in a throw-away clone of the process, by `snapshot.run`. It gets the
 * runner's `this` and arguments. Only what it prints or throws comes back.
 */
export function isolated<This, Arguments extends unknown[]>(
  fn: (this: This, ...values: Arguments) => unknown,
  options: RunOptions = {},
): (this: This, ...values: Arguments) => Promise<void> {
  checkFunction('isolated()', fn);
  checkRunOptions('isolated()', options);
  async function test(this: This, ...values: Arguments): Promise<void> {
    if (fn.length > values.length) {
      throw new InvalidArgumentError(
        'An isolated test gets no `done` callback. Make it async, or return a promise.',
      );
    }
    const limits = runnerLimits(this, values[0]);
    const { signal = limits.signal, timeoutMs = limits.timeoutMs } = options;
    await run(async () => void (await fn.apply(this, values)), { signal, timeoutMs });
  }
  // vitest reads the fixtures that a test wants from its source.
  return Object.assign(test, { toString: () => fn.toString() });
}
