// What may follow a collector's name, as in `copy:split` or `fork:proportional:2`.
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import { type Policy, policies } from '../../collect/policy.js';
import { HEAP_LAYOUTS, type HeapLayout } from '../../heap/memory.js';

export const DEFAULT_LAYOUT: HeapLayout = 'inline';
export const DEFAULT_POLICY = 'latest';
const POLICY_NAMES = [DEFAULT_POLICY, 'proportional'];

/** `--layout` and `--policy` supply whatever a tuning leaves out. */
export interface Tuning {
  readonly layout?: HeapLayout;
  /** `latest`, `proportional:2`, or `custom` for a variant's own. */
  readonly policy?: string;
}

export const readLayout = (given: unknown): HeapLayout => matchName('layout', given, HEAP_LAYOUTS);

/** The policy for a text that `readPolicyName` returned. */
export function policyFor(text: string): Policy {
  return text === DEFAULT_POLICY
    ? policies.latest()
    : policies.proportional(Number(text.split(':')[1]));
}

/** Checks a policy's text, and gives it its one spelling. */
export function readPolicyName(given: unknown): string {
  const [first, ...rest] = typeof given === 'string' ? given.split(':') : [given];
  const name = matchName('policy', first, POLICY_NAMES);
  if (name === DEFAULT_POLICY && rest.length === 0) return name;
  const factor = Number.parseFloat(rest.join());
  if (name === DEFAULT_POLICY || !/^\s*\d*\.?\d+\s*x?\s*$/i.test(rest.join())) {
    throw new InvalidArgumentError(
      `A policy is latest or proportional:N, such as proportional:2, not ${describe(given)}.`,
    );
  }
  const text = `${name}:${factor}`;
  policyFor(text);
  return text;
}

/** Reads `:split:proportional:2`, in either order. */
export function readTuning(suffix: string): Tuning {
  const tuning: { layout?: HeapLayout; policy?: string } = {};
  // A number belongs to the word before it.
  for (const part of suffix.split(/:(?!\s*[-\d.])/).filter(Boolean)) {
    const word = matchName('layout or policy', part.split(':')[0] || part, [
      ...HEAP_LAYOUTS,
      ...POLICY_NAMES,
    ]);
    const key = POLICY_NAMES.includes(word) ? 'policy' : 'layout';
    if (tuning[key] !== undefined) {
      throw new InvalidArgumentError(`${describe(suffix)} gives more than one ${key}.`);
    }
    if (key === 'policy') tuning.policy = readPolicyName(part);
    else tuning.layout = readLayout(part);
  }
  return tuning;
}

/** The reverse of `readTuning`. Defaults are left out, so that a label is the same in every run. */
export function suffixFor({ layout = DEFAULT_LAYOUT, policy = DEFAULT_POLICY }: Tuning): string {
  return (
    (layout === DEFAULT_LAYOUT ? '' : `:${layout}`) +
    (policy === DEFAULT_POLICY ? '' : `:${policy}`)
  );
}
