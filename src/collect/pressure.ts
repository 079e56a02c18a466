import { performance } from 'node:perf_hooks';
import { Layout } from '../base/layout.js';
import { WIDE_ZERO } from '../base/numbers.js';
import type { Pool } from '../heap/pool.js';
import type { Store } from '../heap/store.js';
import { type CycleWork, liveBytesOf } from './ledger.js';
import type { CycleMeter } from './meter.js';
import { Pacer } from './pacer.js';
import { askPolicy, LATEST, type Policy, type PolicyInput } from './policy.js';

/** One pool's allocation since the last cycle started. */
interface Account {
  claimedAtStart: number;
  /** The pool needs no review until the store has claimed this much. */
  calmUntilBytes: number;
}

/**
 * How badly the heap needs a cycle. It turns the state of the pools into the numbers that the pacer
 * and the policy take, and notes what they answer for the next safepoint.
 */
export class Pressure {
  readonly pacer: Pacer;
  /** Allocation has gone on since the policy was last asked. */
  policyIsStale = false;
  /** The policy wants a cycle. */
  private due = false;
  /** The collector's nursery is full. */
  private nurseryIsFull = false;
  private lastWasMinor = false;
  nurseryBytes = Infinity;
  /** The next cycle should have started, so allocation helps the one in flight to end. */
  late = false;
  /** The next cycle is so late that the mutator waits for the one in flight to end. */
  overdue = false;
  /** Allocation has entered the reserve, or has failed: the next safepoint must make room. */
  shortage: 'reserve' | 'exhausted' | null = null;

  /** Each pool's account, by its id. */
  private readonly accounts: Account[] = [];
  /** Of the pools reviewed since the policy was asked, the one with the least room. */
  private tightest: Pool | null = null;
  private shortPool: Pool | null = null;
  private startAtBytes = WIDE_ZERO;
  private claimedAtSafepoint = WIDE_ZERO;
  /** The user's policy is running, or has failed since the last cycle. `latest` then stands in. */
  private asking = false;
  private failed = false;

  constructor(
    private readonly store: Store,
    private readonly policy: Policy,
    concurrent: boolean,
  ) {
    this.pacer = new Pacer(store.options.limitBytes, concurrent, performance.now());
  }

  /**
   * Why a cycle should start, or null. A minor cycle goes first after a full one, since it may free
   * what was allocated during that one, and so put the next off.
   */
  get trigger(): 'pacer' | 'nursery' | null {
    if (this.nurseryIsFull && !(this.due && this.lastWasMinor)) return 'nursery';
    return this.due ? 'pacer' : null;
  }

  /** Measures a burst. Only the first safepoint after a pool has taken a block need call this. */
  safepointPassed(): void {
    const bytes = this.store.claimedBytes - this.claimedAtSafepoint;
    if (bytes > 0) this.pacer.reserve.sawBurst(bytes);
    this.claimedAtSafepoint = this.store.claimedBytes;
  }

  /** Judges the room left before a pool takes blocks. `swept` says that no cycle is freeing any. */
  review(pool: Pool, blocks: number, swept: boolean): void {
    const { pacer, store } = this;
    const bytes = blocks * Layout.BlockBytes;
    if (!pool.canTake(blocks)) {
      this.shortage = 'exhausted';
      this.shortPool = pool;
      if (blocks > 1 && this.deservesOverdraft(blocks)) store.overdraftBlocks = blocks;
    }
    const account = this.accountOf(pool);
    // A full nursery ends the calm, so that the policy can ask for a full cycle in its place.
    this.nurseryIsFull = swept && store.claimedBytes - pacer.claimedAtStart >= this.nurseryBytes;
    if (blocks === 1 && store.claimedBytes < account.calmUntilBytes && !this.nurseryIsFull) return;
    pacer.measureRate(store.claimedBytes, performance.now());
    pacer.reserve.expect(bytes);
    // In a heap that is all but full, a cycle right after another would free nothing.
    if (store.claimedBytes - pacer.claimedAtStart + bytes < 1.5 * Layout.BlockBytes) return;

    if (this.roomBytes(pool) - bytes < pacer.reserve.bytes) {
      this.shortage ??= 'reserve';
      this.shortPool = pool;
    }
    if (!swept) return;
    const spareBytes = this.spareBytes(pool);
    if (this.tightest === null || spareBytes < this.spareBytes(this.tightest)) this.tightest = pool;
    this.policyIsStale = true;
    const lateness = pacer.lateness(this.usedBytes, spareBytes - bytes);
    this.late ||= lateness > 0;
    this.overdue ||= lateness > 0.5;
    if (lateness > 0) this.shortPool = pool;

    // A review makes garbage on V8's heap, so far from a cycle it is done only now and then.
    const calmBytes = store.options.limitBytes / 256;
    const aheadBytes = bytes + 2 * calmBytes;
    if (this.usedBytes + aheadBytes < this.startAtBytes && aheadBytes < spareBytes)
      account.calmUntilBytes = store.claimedBytes + calmBytes;
  }

  /**
   * No reserve can foresee the first object of a size, and `alloc` cannot collect. So a large one may
   * exceed the limit until the next safepoint, if a cycle there could free as much.
   */
  private deservesOverdraft(blocks: number): boolean {
    const { usedBlocks, limitBlocks, overdraftBlocks, claimedBytes } = this.store;
    const lackingBytes = (usedBlocks + blocks - limitBlocks) * Layout.BlockBytes;
    const liveBytes = (this.pacer.liveBytes ?? 0) + claimedBytes - this.claimedAtSafepoint;
    const isFirst = overdraftBlocks === 0 && usedBlocks <= limitBlocks;
    return isFirst && lackingBytes > 0 && this.usedBytes - liveBytes >= lackingBytes;
  }

  /** Runs the user's policy, so call it only at a safepoint, between cycles and outside a pause. */
  consultPolicy(): void {
    const { tightest, pacer } = this;
    if (tightest === null) return;
    const input = pacer.policyInput(this.usedBytes, this.spareBytes(tightest));
    const answerBytes = this.asking || this.failed ? LATEST.startAtBytes(input) : this.ask(input);
    this.startAtBytes = Math.min(answerBytes, input.usableBytes);
    // The policy may have used the heap, even to collect it.
    this.due ||= this.policyIsStale && this.usedBytes >= this.startAtBytes;
    this.policyIsStale = false;
    this.tightest = null;
  }

  private ask(input: PolicyInput): number {
    this.asking = true;
    try {
      return askPolicy(this.policy, input);
    } catch (thrown) {
      this.failed = true;
      throw thrown;
    } finally {
      this.asking = false;
    }
  }

  /** Whether the pool that ran short is out of the reserve. */
  readonly isRelieved = (): boolean =>
    this.shortPool === null || this.roomBytes(this.shortPool) >= this.pacer.reserve.bytes;

  /** Charges the mutator for what it has allocated. `alloc` calls this until the mark ends. */
  charge(pool: Pool, { startedAtMs, stepMs }: CycleMeter, nowMs: number): void {
    const elapsedMs = nowMs - startedAtMs - stepMs.capture;
    const waitedMs = stepMs.wait + stepMs.mark;
    this.pacer.charge(this.store.claimedBytes, this.spareBytes(pool), elapsedMs, waitedMs);
  }

  /**
   * Whether a minor cycle must end now, since half of the next nursery is used. If it went by the
   * clock alone, fast allocation would make each nursery larger than the last.
   */
  minorIsLate({ meter }: CycleWork): boolean {
    const bytes = this.store.claimedBytes - this.pacer.claimedAtStart;
    return meter.trigger === 'nursery' && bytes >= this.nurseryBytes / 2;
  }

  /** Whether `alloc` must help the sweep. With ample room, the sweep is left to the safepoints. */
  sweepIsBehind(pool: Pool, { sweeper }: CycleWork): boolean {
    const { pacer, usedBytes } = this;
    const spareBytes = this.spareBytes(pool);
    const ample = usedBytes < (this.startAtBytes || Infinity);
    if (ample && pacer.lateness(usedBytes, spareBytes) <= 0) return false;
    const sweptBytes = sweeper.sweptBlocks * Layout.BlockBytes;
    return pacer.sweepIsBehind(this.store.claimedBytes, spareBytes, sweptBytes);
  }

  save(wantsCycle: boolean): () => void {
    const { due, shortage, shortPool, tightest, policyIsStale, pacer } = this;
    const { forecast } = pacer;
    return () => {
      Object.assign(this, { due: due || wantsCycle, shortage, shortPool, tightest, policyIsStale });
      pacer.forecast = forecast;
      for (const pool of this.store.pools) this.accountOf(pool).calmUntilBytes = WIDE_ZERO;
    };
  }

  cycleStarted(): void {
    this.due = false;
    this.nurseryIsFull = false;
    this.late = false;
    this.overdue = false;
    this.policyIsStale = false;
    this.tightest = null;
    this.failed = false;
    this.store.overdraftBlocks = 0;
    // Runs end now, or the capture would give back bytes claimed earlier and counts go negative.
    this.store.retireRuns();
    this.pacer.cycleStarted(this.store.claimedBytes, this.usedBytes);
    for (const pool of this.store.pools) this.accountOf(pool).claimedAtStart = pool.claimedBytes;
  }

  cycleEnded(work: CycleWork, overlappedMutator: boolean): void {
    const { store, shortPool } = this;
    this.lastWasMinor = work.meter.trigger === 'nursery';
    // The pacer plans the full cycles, about which a minor one says nothing.
    if (this.lastWasMinor) return;
    if (work.meter.trigger === 'pacer') this.pacer.concurrent = overlappedMutator;
    const roomBytes = shortPool
      ? this.roomBytes(shortPool)
      : store.options.limitBytes - this.usedBytes;
    const markMs = work.meter.untilMarkedMs;
    this.pacer.cycleEnded(store.claimedBytes, roomBytes, liveBytesOf(work), markMs);
    if (this.shortage === null && !this.late) this.shortPool = null;
  }

  /** The used bytes, with the pools' unused runs. This is cheaper than the store's exact figure. */
  private get usedBytes(): number {
    return this.store.claimedBytes - this.store.freedBytes;
  }

  /** What the pool alone can allocate, the reserve included. */
  private roomBytes(pool: Pool): number {
    const { limitBlocks, usedBlocks } = this.store;
    const blocks = Math.min(limitBlocks - usedBlocks, pool.space.freeBlocks);
    return blocks * Layout.BlockBytes + pool.list.freeGranules * Layout.GranuleBytes;
  }

  /** What all pools can allocate, in their present mix, before this one reaches the reserve. */
  private spareBytes(pool: Pool): number {
    const { store, pacer } = this;
    const reserveBytes = pacer.reserve.bytes;
    const ownBytes = pool.claimedBytes - this.accountOf(pool).claimedAtStart;
    const share = (ownBytes + 1) / (store.claimedBytes - pacer.claimedAtStart + 1);
    return Math.min(
      (this.roomBytes(pool) - reserveBytes) / Math.min(share, 1),
      store.options.limitBytes - this.usedBytes - reserveBytes,
    );
  }

  private accountOf({ id }: Pool): Account {
    this.accounts[id] ??= { claimedAtStart: WIDE_ZERO, calmUntilBytes: WIDE_ZERO };
    return this.accounts[id];
  }
}
