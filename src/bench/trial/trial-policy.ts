import { MiB } from '../../base/sizes.js';
import { type Policy, type PolicyInput, runwayBytes } from '../../collect/policy.js';
import type { Heap } from '../../heap.js';
import { neverCollects } from '../results/roles.js';

/** Setup's garbage takes at most this share of the free room, so the live data stays packed. */
const SETUP_SHARE_OF_ROOM = 1 / 8;
const LEAST_SETUP_SHARE_OF_LIMIT = 1 / 128;

/**
 * The policy of a trial's heap. During setup it collects in one pause, at points that depend on
 * allocation alone, so that every contestant starts from an equally packed heap. Afterwards it
 * passes each question on to the contestant's policy.
 */
export class TrialPolicy implements Policy {
  /** The heap that is being set up, or null once it is. */
  private settingUp: Heap | null = null;
  /** A collector with a nursery starts a cycle after this much allocation, whatever the policy says. */
  nurseryBytes = Infinity;
  /** The used bytes that the contestant's policy, by its last answer, lets the heap reach. */
  expectedPeakBytes = 0;
  /** The margin that it leaves beyond that. Under a lighter load, cycles start later and use it. */
  marginBytes = 0;

  constructor(private readonly own: Policy) {}

  beginSetup(heap: Heap): void {
    this.settingUp = heap;
    // A heap that never collects asks no policy.
    if (neverCollects(heap)) this.expectedPeakBytes = Infinity;
  }

  endSetup(): void {
    this.settingUp = null;
  }

  startAtBytes(input: PolicyInput): number {
    if (this.settingUp) return this.pack(this.settingUp, input);
    const startBytes = this.own.startAtBytes(input);
    const { markMs, allocatedBytesPerMs, paceDuringMark = 1 } = input;
    const duringMarkBytes = markMs * allocatedBytesPerMs * paceDuringMark;
    this.expectedPeakBytes = startBytes + duringMarkBytes;
    this.marginBytes = Math.max(0, runwayBytes(input) - duringMarkBytes);
    return startBytes;
  }

  private pack(heap: Heap, { limitBytes, liveBytes }: PolicyInput): number {
    const stepBytes = Math.max(
      Math.min((limitBytes - liveBytes) * SETUP_SHARE_OF_ROOM, Math.max(liveBytes, MiB)),
      limitBytes * LEAST_SETUP_SHARE_OF_LIMIT,
    );
    if (heap.store.usedBytes >= liveBytes + stepBytes) heap.collectSync();
    return Infinity;
  }
}
