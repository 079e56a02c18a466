import { InvalidArgumentError } from '../../base/errors.js';
import type { Heap } from '../../heap.js';
import type { OperationLoop } from './operation-loop.js';
import type { Plan, TrialRequest } from './protocol.js';

// The warm-up lets V8 compile the workload. Its first half measures what an operation allocates, and
// ends at the first of these. The first two do not depend on the machine, so shards agree on a plan.
const WARM_UP_SHARE_OF_ROOM = 1 / 16;
const WARM_UP_OPERATIONS = 2 ** 16;
const WARM_UP_MS = 2000;

/** The last sweep ends about 0.3 of a cycle later. A plan that is too short makes trials rerun. */
const EXTRA_CYCLES = 0.4;
const FEWEST_OPERATIONS = 10;

const HOUR_MS = 3_600_000;

export function checkLength(plan: Plan, request: TrialRequest, msPerOperation = 0): void {
  if (!plan.mayOverrun) return;
  const { cell, cycles } = request;
  const scheduledMs = cell.rate === null ? 0 : 1000 / cell.rate;
  const hours = (plan.operations * Math.max(msPerOperation, scheduledMs)) / HOUR_MS;
  if (hours <= 1) return;
  throw new InvalidArgumentError(
    `${cycles} cycles need ${plan.operations} operations, which would take over an hour. ` +
      'Lower --live or --heap-factor, or fix the length with --operations.',
  );
}

/** Runs half of the warm-up, then chooses enough operations to fill the free room `cycles` times. */
export function warmUpAndPlan(loop: OperationLoop, heap: Heap, request: TrialRequest): Plan {
  const before = heap.stats();
  const roomBytes = request.limitBytes - Math.min(before.usedBytes, request.cell.liveBytes);
  const mostOperations = Math.min(WARM_UP_OPERATIONS, (request.operations ?? Infinity) / 16);
  let allocatedBytes = 0;
  do {
    loop.runTo(Math.ceil(loop.recorder.operations * 1.25) + 1);
    allocatedBytes = heap.stats().allocatedBytes - before.allocatedBytes;
  } while (
    allocatedBytes < roomBytes * WARM_UP_SHARE_OF_ROOM &&
    loop.recorder.operations < mostOperations &&
    loop.recorder.elapsedMs < WARM_UP_MS
  );
  const measured = loop.recorder.operations;
  const bytesPerOperation = allocatedBytes / measured;
  // No number of operations brings on a cycle if they allocate nothing.
  const enough =
    bytesPerOperation === 0
      ? measured
      : Math.ceil(((request.cycles + EXTRA_CYCLES) * roomBytes) / bytesPerOperation);
  const operations =
    request.operations ?? Math.max(FEWEST_OPERATIONS, request.fewestOperations, enough);
  const mayOverrun = request.operations === null && bytesPerOperation > 0;
  const plan = { warmUpOperations: 2 * measured, operations, bytesPerOperation, mayOverrun };
  checkLength(plan, request, loop.recorder.elapsedMs / measured);
  return plan;
}

/** Under load an operation takes thrice the time, so that run is planned for half of the cycles. */
export function operationsUnderLoad(plan: Plan, { cycles, operations }: TrialRequest): number {
  const share = (Math.ceil(cycles / 2) + EXTRA_CYCLES) / (cycles + EXTRA_CYCLES);
  return operations ?? Math.ceil(plan.operations * share);
}

/** How far a trial may overrun its plan in search of cycles that never come. */
const LONGEST_OVERRUN = 8;

/** Runs the plan, and further if the cycles are not yet complete. Returns what it really ran. */
export function runForCycles(loop: OperationLoop, plan: Plan, cyclesMissing: () => boolean): Plan {
  loop.runTo(plan.operations);
  if (!plan.mayOverrun) return plan;
  const stride = Math.ceil(plan.operations / 16);
  while (cyclesMissing() && loop.recorder.operations < plan.operations * LONGEST_OVERRUN) {
    loop.runTo(loop.recorder.operations + stride);
  }
  return { ...plan, operations: loop.recorder.operations, mayOverrun: !cyclesMissing() };
}

const FULL_SHARE_OF_LIMIT = 0.9;

/** Fills a heap that never collects, a third of the room at a time, since operations vary in size. */
export function runWhileItFits(loop: OperationLoop, plan: Plan, heap: Heap): void {
  for (let stride = 1; stride >= 1 && loop.recorder.operations < plan.operations; ) {
    loop.runTo(Math.min(plan.operations, loop.recorder.operations + stride));
    const { limitBytes, footprintBytes } = heap.stats();
    const roomBytes = limitBytes * FULL_SHARE_OF_LIMIT - footprintBytes;
    stride = Math.floor(roomBytes / 3 / plan.bytesPerOperation);
  }
}
