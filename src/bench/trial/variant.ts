// A user's variant of a collector. Only a job's process loads one.
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { checkOptionNames } from '../../base/names.js';
import { MiB } from '../../base/sizes.js';
import type { HeapOptions } from '../../collect/options.js';
import { Heap } from '../../heap.js';
import { CUSTOM_POLICY } from '../results/roles.js';
import type { VariantFacts } from './protocol.js';
import { importUserModule } from './user-module.js';

/** The default export of a module that `--collectors` names. */
export interface Variant extends Pick<HeapOptions, 'policy' | 'layout' | 'markThreads'> {
  /** Its label in results. */
  readonly name: string;
  readonly collector: NonNullable<HeapOptions['collector']>;
}

const KEYS: readonly (keyof Variant)[] = ['name', 'collector', 'policy', 'layout', 'markThreads'];

export async function loadVariant(path: string): Promise<Variant> {
  const exported = await importUserModule(path, 'collector');
  if (typeof exported !== 'object' || exported === null || Array.isArray(exported)) {
    throw new InvalidArgumentError(
      "It exports no variant. End it with `export default { name: 'mine', collector: 'fork' }`.",
    );
  }
  if ('setup' in exported) {
    throw new InvalidArgumentError('It exports a workload, which goes after --workload.');
  }
  checkOptionNames('variant', exported, KEYS);
  const { name, collector } = exported as Partial<Variant>;
  if (typeof name !== 'string' || name.trim() === '') {
    throw new InvalidArgumentError(`A variant's name must be text, not ${describe(name)}.`);
  }
  if (collector === undefined) {
    throw new InvalidArgumentError(
      "A variant must name the collector that it varies, such as 'fork'.",
    );
  }
  return exported as Variant;
}

export async function describeVariant(path: string): Promise<VariantFacts> {
  const { name, ...options } = await loadVariant(path);
  // The heap is the judge of its own options.
  const heap = new Heap({ ...options, limit: MiB, auto: false });
  const { collector, layout } = heap;
  heap.close();
  return {
    name,
    collector: collector as VariantFacts['collector'],
    layout: options.layout === undefined ? undefined : layout,
    policy: options.policy === undefined ? undefined : CUSTOM_POLICY,
    markThreads: options.markThreads ?? null,
  };
}
