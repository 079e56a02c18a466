import { randomUUID } from 'node:crypto';
import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { CLOSURE } from '../graph/details.js';
import type { HeapGraph } from '../graph/heap-graph.js';
import { isReachable } from '../graph/reach.js';
import { EdgeKind } from '../graph/tables.js';
import type { Leak } from './errors.js';
import { findLeaks } from './leaks.js';
import { collectV8Heap, graphOfV8Heap, nextTimers, nextTurn } from './v8-heap.js';

/** Marks an object or a function as one that must not survive, and returns it. */
export type Track = <Value extends object>(value: Value, name?: string) => Value;

/** Later rounds let finalizers, close callbacks and timers that are due drop what they hold. */
const WAITS = [nextTurn, nextTimers, nextTurn, nextTimers];

const MOST_SNAPSHOTS = 4;

/** Can be found in a heap snapshot: by its class, and then by its unique key. */
class ForkmarkSuspect {
  constructor(
    readonly key: string,
    readonly weakRef: WeakRef<object>,
    readonly name: string | undefined,
  ) {}
}

/** The node that each suspect's WeakRef leads to, by the suspect's key. */
function locate(graph: HeapGraph): Map<string, number> {
  const { tables } = graph;
  const follow = (node: number | undefined, name: string, kind: EdgeKind): number | undefined => {
    if (node === undefined) return undefined;
    for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
      if (tables.edgeKind[edge] === kind && tables.edgeNameOf(edge, node) === name) {
        return tables.edgeTarget[edge];
      }
    }
    return undefined;
  };
  const targets = new Map<string, number>();
  for (const suspect of graph.nodesNamed(ForkmarkSuspect.name)) {
    const key = follow(suspect, 'key', EdgeKind.Strong);
    const target = follow(follow(suspect, 'weakRef', EdgeKind.Strong), 'target', EdgeKind.Weak);
    if (key === undefined || target === undefined || !isReachable(graph.reach, target)) continue;
    targets.set(tables.labelOf?.(key) as string, target);
  }
  return targets;
}

/** Between turns, only passing work holds a handle: above all, a compilation on V8's own thread. */
function heldByHandle(graph: HeapGraph, targets: ReadonlySet<number>): boolean {
  return findLeaks(graph, (node) =>
    targets.has(node) ? defaultName(graph, node) : undefined,
  ).some(({ path }) => path.some(({ label }) => label === '(Handle scope)'));
}

/** A snapshot does not wait for a compilation that is under way, so it may have to be retaken. */
async function settledSnapshot(): Promise<{ graph: HeapGraph; targets: Map<string, number> }> {
  for (let taken = 1; ; taken++) {
    const graph = await graphOfV8Heap();
    const targets = locate(graph);
    if (taken === MOST_SNAPSHOTS || !heldByHandle(graph, new Set(targets.values()))) {
      return { graph, targets };
    }
  }
}

/** The JavaScript objects that one check watches. */
export class Tracker {
  used = false;
  private readonly seen = new WeakSet<object>();
  private watched: { weakRef: WeakRef<object>; name: string | undefined }[] = [];
  private suspects: ForkmarkSuspect[] = [];

  /** Held so that a leak into a variable that only this function closes over is still found. */
  constructor(readonly checkedFunction: unknown) {}

  readonly track: Track = (value, name) => {
    if (Object(value) !== value) {
      const hint = typeof value === 'number' ? ' To check refs, pass { heap } instead.' : '';
      throw new InvalidArgumentError(
        `track takes an object or a function, not ${describe(value)}.${hint}`,
      );
    }
    this.used = true;
    if (this.seen.has(value)) return value;
    this.seen.add(value);
    // `items.map(track)` passes an index as the name.
    this.watched.push({
      weakRef: new WeakRef(value),
      name: typeof name === 'string' ? name : undefined,
    });
    return value;
  };

  async leaks(): Promise<Leak[]> {
    for (const wait of WAITS) {
      if (this.watched.length === 0) return [];
      await wait();
      collectV8Heap();
      this.watched = this.watched.filter(isAlive);
    }
    return this.watched.length === 0 ? [] : this.explain();
  }

  private async explain(): Promise<Leak[]> {
    // A key is a flat string, which a snapshot shows in full.
    const newKey = (): string => Buffer.from(randomUUID()).toString();
    this.suspects = this.watched.map(
      ({ weakRef, name }) => new ForkmarkSuspect(newKey(), weakRef, name),
    );
    await nextTurn();
    const { graph, targets } = await settledSnapshot();
    const names = new Map<number, string>();
    let unexplained = 0;
    // A snapshot collects harder than gc(): it also drops what the compiler and its caches hold.
    for (const { key, name } of this.suspects.filter(isAlive)) {
      const node = targets.get(key);
      if (node === undefined) unexplained++;
      else names.set(node, name ?? defaultName(graph, node));
    }
    const leaks = findLeaks(graph, (node) => names.get(node)).map(withoutOwnSteps);
    if (unexplained > 0) leaks.push({ name: 'tracked object', count: unexplained, path: [] });
    return leaks;
  }
}

/** How this module came to hold the checked function is of no use to the reader. */
function withoutOwnSteps(leak: Leak): Leak {
  const start = leak.path.findIndex(({ edge }) => edge === 'checkedFunction');
  return { ...leak, path: leak.path.slice(Math.max(0, start)) };
}

function isAlive({ weakRef }: { weakRef: WeakRef<object> }): boolean {
  return weakRef.deref() !== undefined;
}

function defaultName({ tables }: HeapGraph, node: number): string {
  const [name, label] = [tables.nameOf(node), tables.labelOf?.(node)];
  return name === CLOSURE ? `function ${label || '(anonymous)'}` : label || name;
}
