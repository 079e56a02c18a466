import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { matchName } from '../base/names.js';
import type { Ref } from '../base/ref.js';
import { FIELD_TYPES, type Field, type FieldType, makeField } from './fields.js';
import { type Placement, placeFields } from './placement.js';
import { Pool } from './pool.js';
import { MIXED, shapesWithOwnBlocks } from './rare-shapes.js';
import type { Store } from './store.js';
import { ObjectType, type SlotVisitor } from './type.js';

export type FieldSpec = Readonly<Record<string, FieldType>>;

export type Fields<Spec extends FieldSpec> = {
  readonly [Name in keyof Spec]: Spec[Name] extends 'ref' ? Field<Ref> : Field<number>;
};

const MOST_FIELDS = 1024;

interface Slot {
  readonly name: string;
  readonly type: FieldType;
}

function readSpec(shapeName: unknown, spec: unknown): Slot[] {
  if (typeof shapeName !== 'string' || shapeName === '') {
    throw new InvalidArgumentError(`A shape needs a name, not ${describe(shapeName)}.`);
  }
  if (typeof spec !== 'object' || spec === null || Array.isArray(spec)) {
    throw new InvalidArgumentError(
      `Shape '${shapeName}' needs fields such as { next: 'ref' }, not ${describe(spec)}.`,
    );
  }
  const entries = Object.entries(spec);
  if (entries.length > MOST_FIELDS) {
    throw new InvalidArgumentError(
      `Shape '${shapeName}' has ${entries.length} fields; the most is ${MOST_FIELDS}.`,
    );
  }
  return entries.map(([name, type]) => ({
    name,
    type: matchName(`type of field ${shapeName}.${name}:`, type, FIELD_TYPES),
  }));
}

function sharedPool(store: Store, { space, granules, planes }: Placement, refs: number): Pool {
  const { refs: refPlane, numbers } = space.planes;
  const planesUsed = [refPlane, ...numbers].map((plane) => plane && planes.includes(plane));
  const key = [space.firstBlock, granules, refs, ...planesUsed].join();
  const pool =
    store.sharedPools.get(key) ??
    new Pool(store, { id: MIXED, name: '' }, space, planes, granules, refs);
  store.sharedPools.set(key, pool);
  return pool;
}

/** A kind of fixed-size object. Objects have no header: side tables say what they are. */
export class Shape<Spec extends FieldSpec = FieldSpec> extends ObjectType {
  readonly fields: Fields<Spec>;
  /** The size of each object, a multiple of 16. */
  readonly sizeBytes: number;
  private readonly pool: Pool;
  /** The type that a shared pool reports for this shape, or null if it has a pool of its own. */
  private readonly asMixed: Pool['type'] | null;
  private readonly refNames: readonly string[];

  /** @internal */
  constructor(store: Store, name: string, spec: Spec) {
    const slots = readSpec(name, spec);
    super(store, name);
    const placement = placeFields(
      store,
      slots.map(({ type }) => type),
    );
    const { space, granules, planes, places } = placement;
    this.sizeBytes = granules * Layout.GranuleBytes;
    this.refNames = slots.filter((slot) => slot.type === 'ref').map((slot) => slot.name);
    const refs = this.refNames.length;
    const isRare = store.shapeCount++ >= shapesWithOwnBlocks(store.limitBlocks);
    this.asMixed = isRare ? { id: MIXED, name } : null;
    this.pool = isRare
      ? sharedPool(store, placement, refs)
      : new Pool(store, this, space, planes, granules, refs);
    const fields = slots.map(({ name: field, type }, index) => [
      field,
      makeField(store, { label: `${name}.${field}`, typeId: this.id, type, ...places[index] }),
    ]);
    this.fields = Object.freeze(Object.fromEntries(fields)) as Fields<Spec>;
  }

  /** Returns a new object with every field 0 or NULL. Allocation is never a safepoint. */
  alloc(): Ref {
    return this.asMixed === null ? this.pool.alloc() : this.allocShared(this.asMixed);
  }

  private allocShared(type: Pool['type']): Ref {
    this.pool.type = type;
    const ref = this.pool.alloc();
    this.store.labels.set(ref, this.id);
    return ref;
  }

  /** @internal */
  override forEachSlot(words: Int32Array, start: number, visit: SlotVisitor): void {
    const { refNames } = this;
    for (let i = 0; i < refNames.length; i++) visit(words[start + i], refNames[i]);
  }
}
