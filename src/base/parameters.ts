// The numbers that a workload or a collector declares, so that users can set and sweep them.
import { describe } from './describe.js';
import { InvalidArgumentError } from './errors.js';
import { checkOptionNames } from './names.js';

/** A number that `--param NAME=VALUES` can set or sweep. */
export interface Parameter {
  readonly default: number;
  readonly min?: number;
  readonly max?: number;
  readonly integer?: boolean;
  /** Names the parameter's unit, for a chart's axis: `'writes per operation'`. */
  readonly unit?: string;
}

function checkValue(owner: string, name: string, parameter: Parameter, value: unknown): number {
  const { min = -Infinity, max = Infinity, integer } = parameter;
  const isNumber = integer ? Number.isInteger : Number.isFinite;
  if (typeof value === 'number' && isNumber(value) && value >= min && value <= max) return value;
  const range = (min > -Infinity ? ` from ${min}` : '') + (max < Infinity ? ` up to ${max}` : '');
  throw new InvalidArgumentError(
    `The parameter ${describe(name)} of the ${owner} must be a ${integer ? 'whole ' : ''}number` +
      `${range}, not ${describe(value)}.`,
  );
}

/** Checks a declaration of parameters. `owner` is, for example, `collector 'mine'`. */
export function checkParameters(owner: string, declared: unknown): void {
  checkOptionNames(`The 'parameters' of the ${owner}`, declared, Object.keys(declared ?? {}));
  for (const [name, parameter] of Object.entries(declared as Record<string, Parameter>)) {
    if (parameter?.default === undefined) {
      throw new InvalidArgumentError(
        `The parameter ${describe(name)} of the ${owner} must be an object such as ` +
          `{ default: 1 }, not ${describe(parameter)}.`,
      );
    }
    checkOptionNames('parameter', parameter, ['default', 'min', 'max', 'integer', 'unit']);
    checkValue(owner, name, parameter, parameter.default);
  }
}

/** Returns each declared parameter's value: the one that is given, or else its default. */
export function readParameters(
  owner: string,
  declared: Readonly<Record<string, Parameter>>,
  given: Readonly<Record<string, unknown>> = {},
): Record<string, number> {
  const names = Object.keys(declared);
  if (names.length === 0 && Object.keys(given ?? {}).length > 0)
    throw new InvalidArgumentError(`The ${owner} has no parameters.`);
  checkOptionNames("'parameters'", given, names);
  return Object.fromEntries(
    Object.entries(declared).map(([name, parameter]) => [
      name,
      checkValue(owner, name, parameter, given[name] ?? parameter.default),
    ]),
  );
}
