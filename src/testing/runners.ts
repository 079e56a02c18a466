// What `isolated` knows of mocha, node:test, jest and vitest. `context` is a test's first argument.
import { InvalidArgumentError } from '../base/errors.js';
import type { RunOptions } from '../snapshot/run/run.js';

/** What ends the clone when the runner gives the test up. jest offers nothing of the kind. */
export function runnerLimits(self: unknown, context: unknown): RunOptions {
  const { signal } = Object(context); // node:test and vitest
  const { runnable, timeout } = Object(self); // mocha
  const timeoutMs = typeof runnable === 'function' ? timeout.call(self) : 0;
  return {
    signal: signal instanceof AbortSignal ? signal : undefined,
    timeoutMs: timeoutMs || undefined,
  };
}

/** In the clone: node:test would never hear that a subtest had failed. */
export function refuseSubtests(context: unknown): void {
  if (Object(context).constructor?.name !== 'TestContext') return;
  Object(context).test = () => {
    throw new InvalidArgumentError('An isolated test cannot have subtests. Isolate each of them.');
  };
}

interface ExpectState {
  readonly assertionCalls?: number;
  readonly expectedAssertionsNumber?: number | null;
  readonly isExpectingAssertions?: boolean;
  readonly suppressedErrors?: unknown[];
}

function expectState(): ExpectState {
  const shared = (name: string) => Reflect.get(globalThis, Symbol.for(name));
  return shared('expect-global')?.getState() ?? shared('$$jest-matchers-object')?.state ?? {};
}

/**
 * jest and vitest only note some failures, to report them later: those of jest's snapshot matchers,
 * `expect.soft` and `expect.assertions`. Returns a function that throws the first one from now on.
 */
export function noteFailures(context: unknown): () => void {
  const noted = (): unknown[] =>
    expectState().suppressedErrors ?? Object(context).task?.result?.errors ?? [];
  // vitest keeps those of a test's earlier tries.
  const earlier = noted().length;
  return () => {
    if (noted().length > earlier) throw noted()[earlier];
    const state = expectState();
    const { assertionCalls: made, expectedAssertionsNumber: wanted } = state;
    if ((wanted ?? made) !== made || (state.isExpectingAssertions && made === 0)) {
      throw new Error(`The test expected ${wanted ?? 'some'} assertions, and made ${made}.`);
    }
  };
}
