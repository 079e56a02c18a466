// Runs each concurrent collector for real, so that a user can trust a machine that we never ran on.
import { messageOf, orElse } from '../../base/errors.js';
import { NULL, type Ref } from '../../base/ref.js';
import { GiB, MiB } from '../../base/sizes.js';
import type { CollectorName } from '../../collect/collectors.js';
import { availableCollectors, COLLECTORS } from '../../collect/collectors.js';
import type { Cycle } from '../../collect/stats.js';
import { Heap } from '../../heap.js';

export interface SelfTest {
  readonly collector: CollectorName;
  readonly passed: boolean;
  /** Every mark saw the heap exactly as it was at the capture. */
  readonly isolated: boolean;
  /** The capture of a nearly empty heap, and what each GiB of objects adds to it. */
  readonly captureMs: number | null;
  readonly captureMsPerGiB: number | null;
  readonly leakedClones: readonly number[];
  readonly problem: string | null;
}

const SMALL_BYTES = MiB;
const LARGE_BYTES = 128 * MiB;
const ROUNDS = 3;

const isRunning = (pid: number): boolean => orElse(false, () => process.kill(pid, 0));

class GrowingList {
  isolated = true;
  readonly leakedClones: number[] = [];
  private readonly Link;
  private readonly head;
  private readonly last: Ref;
  private links = 1;

  constructor(private readonly heap: Heap) {
    this.Link = heap.shape('Link', { next: 'ref', a: 'f64', b: 'f64', c: 'f64' });
    this.last = this.Link.alloc();
    this.head = heap.root(this.last);
  }

  /** Grows the list, and returns the median capture time of a few cycles. */
  async measure(bytes: number): Promise<number> {
    for (; this.links * this.Link.sizeBytes < bytes; this.links++) {
      const link = this.Link.alloc();
      this.Link.fields.next.set(link, this.head.ref);
      this.head.ref = link;
    }
    const times: number[] = [];
    for (let round = 0; round < ROUNDS; round++) times.push((await this.cycle()).captureMs);
    return times.sort((a, b) => a - b)[ROUNDS >> 1];
  }

  /** Cuts the far end off the list just after the capture. Only the frozen image still has it. */
  private async cycle(): Promise<Cycle> {
    const { heap, Link, last } = this;
    const far = Link.alloc();
    Link.fields.next.set(last, far);
    const done = heap.collect();
    while (heap.phase === 'preparing') heap.safepoint();
    const { clonePid } = heap.stats();
    Link.fields.next.set(last, NULL);
    const cycle = await done;
    if (cycle.fallback !== null) throw new Error(cycle.fallback.message);
    this.isolated &&= cycle.liveObjects === this.links + 1 && Link.is(far);
    if (clonePid !== null && isRunning(clonePid)) this.leakedClones.push(clonePid);
    return cycle;
  }
}

async function selfTestOne(collector: CollectorName): Promise<SelfTest> {
  const heap = new Heap({ collector, limit: 2 * LARGE_BYTES, auto: false, stress: false });
  const list = new GrowingList(heap);
  const { leakedClones } = list;
  try {
    const captureMs = await list.measure(SMALL_BYTES);
    const addedMs = Math.max(0, (await list.measure(LARGE_BYTES)) - captureMs);
    const captureMsPerGiB = (addedMs * GiB) / (LARGE_BYTES - SMALL_BYTES);
    const { isolated } = list;
    const leak =
      leakedClones.length > 0 ? `clones were left behind: ${leakedClones.join(', ')}` : null;
    const problem = isolated ? leak : 'the marker saw a write that came after the capture';
    return {
      collector,
      passed: problem === null,
      isolated,
      captureMs,
      captureMsPerGiB,
      leakedClones,
      problem,
    };
  } catch (thrown) {
    const unmeasured = { isolated: false, captureMs: null, captureMsPerGiB: null };
    return { collector, passed: false, ...unmeasured, leakedClones, problem: messageOf(thrown) };
  } finally {
    heap.close();
  }
}

export async function selfTest(): Promise<SelfTest[]> {
  const results: SelfTest[] = [];
  for (const collector of availableCollectors()) {
    if (COLLECTORS[collector].marks === 'concurrently') results.push(await selfTestOne(collector));
  }
  return results;
}
