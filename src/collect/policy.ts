// When a cycle starts. Policies are pure: they see numbers, and answer with one.
import { describe } from '../base/describe.js';
import { InvalidArgumentError, messageOf, PolicyError } from '../base/errors.js';
import { MiB } from '../base/sizes.js';

/** What a policy is told. A later version may add fields. */
export interface PolicyInput {
  readonly limitBytes: number;
  /** The bytes that the last cycle found live, or 0 before the first. */
  readonly liveBytes: number;
  /** The recent rate of allocation. */
  readonly allocatedBytesPerMs: number;
  /** How long the next mark is expected to take, with any step that prepares it. */
  readonly markMs: number;
  /** The used bytes at which a cycle starts, whatever the policy says. Default: the limit. */
  readonly usableBytes?: number;
  /** The share of the allocation rate that goes on during a mark: 0 if it stops. Default: 1. */
  readonly paceDuringMark?: number;
}

export interface Policy {
  /** Returns the used bytes at which the next cycle starts. The heap asks at safepoints. */
  startAtBytes(input: PolicyInput): number;
}

/** Marks and rates vary by about a quarter. A late start means waits; an early one, more cycles. */
const LEAST_MARGIN = 1.25;
/** Under a light load a wait would be the worst latency, and a wide margin costs little. */
const AMPLE_MARGIN = 2;
/** Without this floor, a heap with next to nothing live would collect all the time. */
const LEAST_PROPORTIONAL_BYTES = 4 * MiB;

/**
 * The room that a mark needs. It is at most half of the headroom: cycles that run back to back
 * would free ever less, so past that point allocation is slowed instead.
 */
export function runwayBytes(input: PolicyInput): number {
  const { limitBytes, liveBytes, allocatedBytesPerMs, markMs, paceDuringMark = 1 } = input;
  const neededBytes = markMs * allocatedBytesPerMs * paceDuringMark;
  const headroomBytes = limitBytes - liveBytes;
  const ampleBytes = Math.min(AMPLE_MARGIN * neededBytes, headroomBytes / 3);
  return Math.min(Math.max(LEAST_MARGIN * neededBytes, ampleBytes), headroomBytes / 2);
}

export const policies = Object.freeze({
  /** Starts when the room that is left just covers the mark. That makes the fewest cycles. */
  latest: (): Policy => ({
    startAtBytes: (input) =>
      Math.max(0, (input.usableBytes ?? input.limitBytes) - runwayBytes(input)),
  }),

  /** Starts at `factor` times the live bytes: 4 MiB at least, and no later than `latest`. */
  proportional(factor: number): Policy {
    if (!Number.isFinite(factor) || factor <= 1) {
      throw new InvalidArgumentError(
        `policies.proportional needs a factor above 1, not ${describe(factor)}.`,
      );
    }
    return {
      startAtBytes: (input) =>
        Math.min(
          Math.max(factor * input.liveBytes, LEAST_PROPORTIONAL_BYTES),
          LATEST.startAtBytes(input),
        ),
    };
  },
});

export const LATEST = policies.latest();

export function readPolicy(policy: unknown = LATEST): Policy {
  if (typeof (policy as Partial<Policy> | null)?.startAtBytes === 'function')
    return policy as Policy;
  throw new InvalidArgumentError(
    "The option 'policy' must be an object with a method startAtBytes, such as " +
      `policies.proportional(2), not ${describe(policy)}.`,
  );
}

const MEANWHILE = 'The heap is unharmed, and follows policies.latest() until its next cycle.';

/** The policy's answer. Throws a PolicyError if it has none that makes sense. */
export function askPolicy(policy: Policy, input: PolicyInput): number {
  let answer: unknown;
  try {
    answer = policy.startAtBytes(input);
  } catch (cause) {
    // The default policy can throw only a stack overflow, which the program may want to catch.
    if (policy === LATEST) throw cause;
    throw new PolicyError(`The policy's startAtBytes threw: ${messageOf(cause)}. ${MEANWHILE}`, {
      cause,
    });
  }
  if (typeof answer === 'number' && answer >= 0) return answer;
  throw new PolicyError(
    `The policy's startAtBytes must return a number of bytes, 0 or more, not ${describe(answer)}. ${MEANWHILE}`,
  );
}
