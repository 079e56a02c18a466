// The public interface for a collector that is written in TypeScript.
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { checkOptionNames } from '../../base/names.js';
import { checkParameters, type Parameter } from '../../base/parameters.js';
import type { Ref } from '../../base/ref.js';
import type { Cycle } from '../../trace/cycle.js';

/** What a collector sees of its heap. A ref that names no object, a freed one too, is ignored. */
export interface CollectorHeap {
  /** True from `begin` until the mark is complete, unless a snapshot is marked instead. */
  readonly marking: boolean;
  /** Marks an object. True if it was not marked, in which case the caller must scan it. */
  readonly mark: (ref: Ref) => boolean;
  /**
   * An object that is allocated while `marking` is marked from the start. While a snapshot is being
   * marked, this answers as it will afterwards: true for all but the objects allocated since.
   */
  readonly isMarked: (ref: Ref) => boolean;
  /** Visits the objects in the roots, the root stack and the pins. */
  readonly forEachRoot: (visit: (ref: Ref) => void) => void;
  /** Visits the objects that the fields or elements of an object name. */
  readonly forEachRef: (holder: Ref, visit: (ref: Ref) => void) => void;
  /**
   * Has the native marker mark and scan these objects, marked or not, and all unmarked ones that
   * they lead to. Returns false if `budgetMs` ran out first. The next call then carries on.
   */
  readonly trace: (refs: Iterable<Ref>, budgetMs?: number) => boolean;
  /** Makes the next cycle start from this one's marks. Call it in `begin` or `step`. */
  readonly keepMarks: () => void;
  /**
   * In `begin`: drops all marks, and leaves this cycle's mark to the heap, which does it on a
   * snapshot while the program runs. `step` is not called. The definition needs `snapshots: true`.
   */
  readonly markSnapshot: () => void;
}

/** One heap's collector. If any of its methods throws, a cycle falls back to stop-the-world. */
export interface CollectorHooks {
  /** Starts a mark, at a safepoint. The one before may have been dropped unfinished. */
  begin(cycle: Pick<Cycle, 'number' | 'trigger'>): void;
  /** Marks for about `budgetMs`, at a safepoint. Returns true once the mark is complete. */
  step(budgetMs: number): boolean;
  /**
   * The write barrier, which is called before each store of a ref into an object, in every phase.
   * Roots have none. Without this method, the whole mark is done in one pause.
   */
  onStore?(holder: Ref, oldRef: Ref, newRef: Ref): void;
  /** A cycle with the trigger `nursery` starts once this much is allocated since the last began. */
  readonly nurseryBytes?: number;
}

export interface CollectorDefinition<Name extends string = string> {
  /** The collector's name in statistics, traces and results. */
  readonly name: string;
  /** The numbers that `new Heap({ parameters })` and `forkmark bench --param` can set. */
  readonly parameters?: Readonly<Record<Name, Parameter>>;
  /** Whether it calls `markSnapshot`. Its heap then pays for a mirror, where it uses one. */
  readonly snapshots?: boolean;
  /** Called once for each heap. */
  create(heap: CollectorHeap, parameters: Readonly<Record<Name, number>>): CollectorHooks;
}

export function mustBe(wanted: string, what: string, given: unknown): InvalidArgumentError {
  return new InvalidArgumentError(
    `A collector's ${what} must be ${wanted}, not ${describe(given)}.`,
  );
}

/** Tells a definition, right or wrong, from a name and from a benchmark's variant. */
export const isCollectorDefinition = (value: unknown): value is CollectorDefinition =>
  typeof value === 'object' && value !== null && 'create' in value;

/** Checks a collector and gives it its types. Pass it to `new Heap`, or export it as a default. */
export function defineCollector<Name extends string = never>(
  definition: CollectorDefinition<Name>,
): CollectorDefinition<Name> {
  checkOptionNames('defineCollector', definition, ['name', 'parameters', 'snapshots', 'create']);
  const { name, parameters = {}, snapshots = false, create } = definition;
  if (typeof name !== 'string' || name.trim() === '') throw mustBe('text', 'name', name);
  if (typeof create !== 'function') throw mustBe('a function', 'create', create);
  if (typeof snapshots !== 'boolean') throw mustBe('true or false', 'snapshots', snapshots);
  checkParameters(`collector ${describe(name)}`, parameters);
  return Object.freeze({ ...definition });
}

/** Checks what `create` has returned. */
export function checkHooks(hooks: CollectorHooks): CollectorHooks {
  const { begin, step, onStore = step, nurseryBytes = Infinity } = hooks ?? {};
  for (const [name, method] of Object.entries({ begin, step, onStore }))
    if (typeof method !== 'function') throw mustBe('a function', name, method);
  if (typeof nurseryBytes !== 'number' || !(nurseryBytes > 0))
    throw mustBe('a number above 0', 'nurseryBytes', nurseryBytes);
  // A misspelt barrier would go unnoticed until a kept mark had cost an object.
  const misspelt = Object.keys(hooks).find((key) => key !== 'onStore' && /^on_?store$/i.test(key));
  if (misspelt) throw mustBe("named 'onStore'", 'barrier', misspelt);
  return hooks;
}
