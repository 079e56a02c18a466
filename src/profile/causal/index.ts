// `forkmark/causal`: marks for the causal profiler. Outside `forkmark causal` they measure nothing,
// load nothing and cost a check of their arguments, so they can stay in a program.
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { findHooks } from './protocol.js';

const hooks = findHooks();

function checkName(caller: string, name: unknown): void {
  if (typeof name === 'string' && name !== '') return;
  throw new InvalidArgumentError(`${caller} takes a name as text, not ${describe(name)}.`);
}

/** A throughput point: one more unit of work is done. */
export function progress(name = 'progress'): void {
  checkName('progress', name);
  hooks?.progress(name);
}

/** A latency point: a request starts. Requests may overlap, and end on another thread. */
export function begin(name = 'latency'): void {
  checkName('begin', name);
  hooks?.begin(name);
}

/** One of the requests that `begin(name)` started is done. */
export function end(name = 'latency'): void {
  checkName('end', name);
  hooks?.end(name);
}

/** Calls `body` and returns its result. Its time, until it returns, can be sped up as `name`. */
export function region<Result>(name: string, body: () => Result): Result {
  checkName('region', name);
  if (typeof body !== 'function') {
    throw new InvalidArgumentError(`region takes a function to call, not ${describe(body)}.`);
  }
  return hooks === undefined ? body() : hooks.region(name, body);
}

/** Calls `block`, which blocks or spins until another thread lets this one go on. */
export function wait<Result>(block: () => Result): Result;
/** `Atomics.wait`. */
export function wait(
  cells: Int32Array,
  index: number,
  value: number,
  timeoutMs?: number,
): 'ok' | 'not-equal' | 'timed-out';
export function wait(
  first: Int32Array | (() => unknown),
  index = 0,
  value = 0,
  timeoutMs?: number,
) {
  if (typeof first !== 'function') return Atomics.wait(first, index, value, timeoutMs);
  return hooks === undefined ? first() : hooks.wait(first);
}

/** Call it just before letting another thread go on. */
export function notify(): void;
/** Calls `wake`, which lets another thread go on. */
export function notify<Result>(wake: () => Result): Result;
/** `Atomics.notify`. */
export function notify(cells: Int32Array, index: number, count?: number): number;
export function notify(first?: Int32Array | (() => unknown), index = 0, count?: number) {
  if (first !== undefined && typeof first !== 'function')
    return Atomics.notify(first, index, count);
  hooks?.notify();
  return first?.();
}
