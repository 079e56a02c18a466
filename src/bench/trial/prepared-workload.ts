import { describe } from '../../base/describe.js';
import { ForkmarkError, InvalidArgumentError } from '../../base/errors.js';
import { createRandom } from '../../base/random.js';
import { COLLECTORS, resolveCollector } from '../../collect/collectors.js';
import {
  type CollectorDefinition,
  isCollectorDefinition,
} from '../../collect/defined/definition.js';
import { V8 } from '../results/roles.js';
import type { Checksum, Workload, WorkloadInput, WorkloadRun } from '../workloads/workload.js';
import { loadWorkload } from './load-workload.js';
import type { TrialRequest } from './protocol.js';
import { TrialHeap } from './trial-heap.js';
import { TrialPolicy } from './trial-policy.js';
import { DEFAULT_LAYOUT, DEFAULT_POLICY, policyFor } from './tuning.js';
import { loadVariant, policyOf } from './variant.js';

/** A workload that is set up and ready to run. */
export interface PreparedWorkload {
  /** The heap is null for `v8`. */
  readonly heap: TrialHeap | null;
  /** One operation and the safepoint after it. */
  readonly step: () => void;
  /** Throws if the workload knows what its checksum should be, and it is not. */
  checksum(operations: number): Promise<number | string>;
}

type SetUpRequest = Pick<TrialRequest, 'source' | 'cell' | 'contestant' | 'limitBytes' | 'seed'>;

/** A workload and a collector each get only the values that they declare. */
const valuesFor = (declared: object = {}, values: Readonly<Record<string, number>> = {}) =>
  Object.fromEntries(Object.entries(values).filter(([name]) => Object.hasOwn(declared, name)));

function inputFor({ parameters }: Workload, { cell, seed }: SetUpRequest): WorkloadInput {
  const random = createRandom(seed);
  return { liveBytes: cell.liveBytes, parameters: valuesFor(parameters, cell.parameters), random };
}

/** Wraps a definition, so that the policy learns the size of its nursery. */
const tellingNursery = (
  definition: CollectorDefinition,
  policy: TrialPolicy,
): CollectorDefinition => ({
  ...definition,
  create(heap, parameters) {
    const hooks = definition.create(heap, parameters);
    policy.nurseryBytes = hooks?.nurseryBytes ?? Infinity;
    return hooks;
  },
});

async function openHeap({ contestant, limitBytes, cell }: SetUpRequest): Promise<TrialHeap | null> {
  const { layout, module, collectorParameters: values = {} } = contestant;
  if (contestant.collector === V8) return null;
  const variant = module === null ? null : await loadVariant(module);
  const policy = new TrialPolicy(
    (variant && policyOf(variant, values)) ?? policyFor(contestant.policy ?? DEFAULT_POLICY),
  );
  const chosen = isCollectorDefinition(variant?.collector)
    ? variant.collector
    : resolveCollector(contestant.collector);
  const definition = typeof chosen === 'string' ? COLLECTORS[chosen].definition : chosen;
  return new TrialHeap({
    collector: definition ? tellingNursery(definition, policy) : chosen,
    parameters: valuesFor(definition?.parameters, values),
    layout: layout ?? DEFAULT_LAYOUT,
    policy,
    markThreads: variant?.markThreads ?? cell.markThreads,
    limit: limitBytes,
    checked: cell.verify,
    auto: false,
    verify: cell.verify,
  });
}

function checkRun(run: WorkloadRun | undefined): asserts run is WorkloadRun {
  if (typeof run?.operation !== 'function' || typeof run.checksum !== 'function') {
    throw new InvalidArgumentError(
      `A workload's setup must return the functions { operation, checksum }, not ${describe(run)}.`,
    );
  }
  if (run.operation.constructor.name === 'AsyncFunction') {
    throw new InvalidArgumentError("A workload's operation must be synchronous, to be timed.");
  }
}

function asJson(checksum: Checksum): number | string {
  if (typeof checksum === 'bigint') return String(checksum);
  if (typeof checksum === 'string' || Number.isFinite(checksum)) return checksum;
  throw new InvalidArgumentError(
    `A workload's checksum must be a finite number, a bigint or text, not ${describe(checksum)}.`,
  );
}

export async function setUpWorkload(request: SetUpRequest): Promise<PreparedWorkload> {
  const workload = await loadWorkload(request.source);
  const heap = await openHeap(request);
  const input = inputFor(workload, request);
  heap?.policy.beginSetup(heap);
  const run = await (heap ? workload.setup({ ...input, heap }) : workload.setupV8?.(input));
  checkRun(run);
  // The contestant's policy is first asked about a heap whose live size is known.
  heap?.collectSync();
  heap?.policy.endSetup();
  const stepOnHeap = (open: TrialHeap) => () => {
    run.operation();
    open.safepoint();
  };
  return {
    heap,
    step: heap ? stepOnHeap(heap) : () => run.operation(),
    async checksum(operations) {
      const found = asJson(await run.checksum());
      const model = workload.expectedChecksum?.({ ...inputFor(workload, request), operations });
      if (model === undefined || asJson(model) === found) return found;
      throw new ForkmarkError(
        'ERR_CHECKSUM',
        `The checksum after ${operations} operations is ${found}, but should be ${model}.`,
      );
    },
  };
}
