// A user's collector, or variant of one. Only a job's process loads one.
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { checkOptionNames } from '../../base/names.js';
import { checkParameters, type Parameter, readParameters } from '../../base/parameters.js';
import { MiB } from '../../base/sizes.js';
import { collectorNamed } from '../../collect/collectors.js';
import { isCollectorDefinition } from '../../collect/defined/definition.js';
import type { HeapOptions } from '../../collect/options.js';
import { type Policy, readPolicy } from '../../collect/policy.js';
import { Heap } from '../../heap.js';
import { CUSTOM_POLICY } from '../results/roles.js';
import type { VariantFacts } from './protocol.js';
import { importUserModule } from './user-module.js';

/** The default export of a module that `--collectors` names. */
export interface Variant extends Pick<HeapOptions, 'layout' | 'markThreads'> {
  /** Its label in results. */
  readonly name: string;
  readonly collector: NonNullable<HeapOptions['collector']>;
  /** The numbers that `--param` can set. One that the collector declares too gets a new default. */
  readonly parameters?: Readonly<Record<string, Parameter>>;
  /** A policy, or a function that makes one from the values of the parameters. */
  readonly policy?: Policy | ((parameters: Readonly<Record<string, number>>) => Policy);
}

const KEYS: readonly (keyof Variant)[] = [
  'name',
  'collector',
  'parameters',
  'policy',
  'layout',
  'markThreads',
];

export async function loadVariant(path: string): Promise<Variant> {
  const exported = await importUserModule(path, 'collector');
  if (typeof exported !== 'object' || exported === null || Array.isArray(exported)) {
    throw new InvalidArgumentError(
      "It exports no variant. End it with `export default { name: 'mine', collector: 'fork' }`, " +
        'or with `export default defineCollector({ name, create })`.',
    );
  }
  if (isCollectorDefinition(exported)) return { name: exported.name, collector: exported };
  if ('setup' in exported) {
    throw new InvalidArgumentError('It exports a workload, which goes after --workload.');
  }
  checkOptionNames('variant', exported, KEYS);
  const { name, collector, parameters = {} } = exported as Partial<Variant>;
  if (typeof name !== 'string' || name.trim() === '') {
    throw new InvalidArgumentError(`A variant's name must be text, not ${describe(name)}.`);
  }
  if (collector === undefined) {
    throw new InvalidArgumentError(
      "A variant must name the collector that it varies, such as 'fork'.",
    );
  }
  checkParameters(`variant ${describe(name)}`, parameters);
  return exported as Variant;
}

export const policyOf = ({ policy }: Variant, values: Readonly<Record<string, number>>) =>
  typeof policy === 'function' ? policy(values) : policy;

export async function describeVariant(path: string): Promise<VariantFacts> {
  const variant = await loadVariant(path);
  const { name, parameters, policy, ...options } = variant;
  // The heap is the judge of its own options.
  const heap = new Heap({ ...options, limit: MiB, auto: false });
  const { collector, layout, descriptor } = heap;
  heap.close();
  const declared = { ...descriptor.definition?.parameters, ...parameters };
  if (policy !== undefined) readPolicy(policyOf(variant, readParameters(name, declared)) ?? null);
  const namesLayout = typeof options.collector === 'string' && options.collector.includes(':');
  return {
    name,
    collector,
    isOwn: descriptor.definition?.create !== collectorNamed(collector)?.definition?.create,
    declared,
    image: descriptor.image,
    layout: options.layout !== undefined || namesLayout ? layout : undefined,
    policy: policy === undefined ? undefined : CUSTOM_POLICY,
    markThreads: options.markThreads ?? null,
  };
}
