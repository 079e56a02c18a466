import { InvalidArgumentError } from '../base/errors.js';
import { checkRunOptions, type RunOptions, run } from '../snapshot/run/run.js';
import { checkFunction } from './arguments.js';
import { noteFailures, refuseSubtests, runnerLimits } from './runners.js';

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
    const body = async () => {
      refuseSubtests(values[0]);
      const throwNoted = noteFailures(values[0]);
      await fn.apply(this, values);
      throwNoted();
    };
    await run(body, { signal, timeoutMs });
  }
  // vitest reads the fixtures that a test wants from its source.
  return Object.assign(test, { toString: () => fn.toString() });
}
