import { Layout } from '../base/layout.js';
import type { Ref } from '../base/ref.js';
import type { Plane } from './planes.js';
import { Pool } from './pool.js';
import type { Space } from './space.js';
import type { Store } from './store.js';
import type { ObjectType } from './type.js';

/** An object that is larger than this takes whole blocks. */
const LARGEST_SLOT_BYTES = Layout.BlockBytes / 2;

/** Rounds up to a size class. Each doubling has eight, each as large as its slot count allows. */
export function classGranules(granules: number): number {
  const step = 1 << Math.max(0, 28 - Math.clz32(granules));
  const slots = Math.floor(Layout.BlockGranules / (Math.ceil(granules / step) * step));
  return Math.floor(Layout.BlockGranules / slots);
}

/** The pools of a type whose objects vary in size. Each is made when it is first needed. */
export class SizeClasses {
  /** The pool for each size that was asked for, in granules. Several sizes share a pool. */
  private readonly pools = new Array<Pool | undefined>(Layout.BlockGranules + 1).fill(undefined);
  /** Each class's pool, by slot size. `pools` may map that same size to the next class. */
  private readonly classes = new Map<number, Pool>();

  constructor(
    private readonly store: Store,
    private readonly type: ObjectType,
    private readonly space: Space,
    private readonly smallScan: number,
    private readonly largeScan: number,
  ) {}

  /** `zero` matters in the data space; the object space is always zeroed. */
  alloc(bytes: number, zero: boolean): Ref {
    if (bytes > LARGEST_SLOT_BYTES) {
      const pool = this.poolOfClass(Layout.BlockGranules, this.largeScan);
      return pool.allocLarge(Math.ceil(bytes / Layout.BlockBytes), zero);
    }
    const granules = (bytes + Layout.GranuleBytes - 1) >>> Layout.GranuleShift;
    this.pools[granules] ??= this.poolOfClass(classGranules(granules), this.smallScan);
    const ref = this.pools[granules].alloc();
    if (zero && this.space === this.store.data) this.pools[granules].fill(ref, granules, 0);
    return ref;
  }

  private poolOfClass(granules: number, scan: number): Pool {
    const { store, type, space } = this;
    store.checkOpen();
    const planes = space === store.data ? [] : [space.planes.refs as Plane];
    const pool = this.classes.get(granules) ?? new Pool(store, type, space, planes, granules, scan);
    this.classes.set(granules, pool);
    return pool;
  }
}
