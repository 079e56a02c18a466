// A *pattern* is a retaining path without its particulars: ids, indices, a dictionary's keys, and
// how often a list or a tree repeats its link. Nodes with one pattern are held for one reason.
import { commonestEntry } from './contents.js';
import { ANY_SLOT, type DetailedTables, isEntry, kindOf, roleOf } from './details.js';
import { Numbering } from './numbering.js';
import type { Reach } from './reach.js';
import { NONE, ROOT, sourceOf } from './tables.js';

/** With fewer fields of one class, an object may be a record whose fields each mean something. */
const LEAST_DICTIONARY_KEYS = 16;
/** In steps. A chain of closures takes three for each link: object, function and context. */
const LONGEST_LINK = 8;

interface Pattern {
  readonly number: number;
  readonly before: Pattern | undefined;
  /** The number of its last step's role and kind. */
  readonly step: number;
  readonly endsInSlot: boolean;
  /** By step. One that completes a repetition leads back to an earlier pattern. */
  next?: Map<number, Pattern>;
}

/** The pattern that `last` repeats, if its final steps are the same as those just before them. */
function repeated(last: Pattern): Pattern | undefined {
  const tail: Pattern[] = [];
  for (let at = last; at.before && tail.length < 2 * LONGEST_LINK; at = at.before) tail.push(at);
  for (let steps = 1; 2 * steps <= tail.length; steps++) {
    if (tail.slice(0, steps).every(({ step }, i) => step === tail[steps + i].step))
      return tail[steps];
  }
  return undefined;
}

export class PathPatterns {
  /** For each reachable node but the root, the one before it on its retaining path. */
  readonly parentOf: Uint32Array;
  /** For each reachable node, its pattern's number. */
  readonly patternOf: Uint32Array;
  /** For a link of a list or a tree, the first link with its pattern. Otherwise `NONE`. */
  readonly headOf: Uint32Array;
  private readonly patterns: Pattern[] = [
    { number: 0, before: undefined, step: NONE, endsInSlot: false },
  ];
  private readonly steps = new Numbering<string>();
  private readonly valueKinds = new Map<number, string | undefined>();
  /** The first node on each node's path that has its pattern. */
  private readonly firstOf: Uint32Array;

  constructor(
    private readonly tables: DetailedTables,
    { order, parentEdge }: Reach,
  ) {
    const count = tables.nodeBytes.length;
    this.parentOf = new Uint32Array(count);
    this.patternOf = new Uint32Array(count);
    this.firstOf = new Uint32Array(count);
    this.headOf = new Uint32Array(count).fill(NONE);
    for (const node of order.subarray(1)) {
      const edge = parentEdge[node];
      const parent = sourceOf(tables, edge);
      this.parentOf[node] = parent;
      const kind = kindOf(tables, node);
      let role = roleOf(tables, edge, parent);
      if (role !== ANY_SLOT && isEntry(tables, edge, parent)) {
        if (kind === this.valueKindOf(parent)) role = ANY_SLOT;
        else if (kind !== 'Object' && kind === kindOf(tables, parent)) role = 'link';
      }
      this.place(node, this.steps.numberOf(`${role}\n${kind}`), role === ANY_SLOT);
    }
  }

  private place(node: number, step: number, endsInSlot: boolean): void {
    const before = this.patterns[this.patternOf[this.parentOf[node]]];
    before.next ??= new Map();
    let pattern = before.next.get(step);
    if (pattern === undefined) {
      const longer = { number: this.patterns.length, before, step, endsInSlot };
      pattern = repeated(longer) ?? longer;
      if (pattern === longer) this.patterns.push(longer);
      before.next.set(step, pattern);
    }
    this.patternOf[node] = pattern.number;
    this.firstOf[node] = node;
    if (pattern.before === before) return;
    let first = this.firstOf[this.parentOf[node]];
    // What nests through arrays or dictionaries is their entries, and no chain.
    let isChain = !endsInSlot;
    while (first !== ROOT && this.patternOf[first] !== pattern.number) {
      isChain &&= !this.patterns[this.patternOf[first]].endsInSlot;
      first = this.firstOf[this.parentOf[first]];
    }
    this.firstOf[node] = first;
    if (isChain) this.headOf[node] = first;
  }

  /** If the node is used as a dictionary, the kind of most of its values. */
  private valueKindOf(node: number): string | undefined {
    const { tables, valueKinds } = this;
    if (tables.firstEdge[node + 1] - tables.firstEdge[node] < LEAST_DICTIONARY_KEYS)
      return undefined;
    if (!valueKinds.has(node)) {
      const { kind, count, total } = commonestEntry(tables, node);
      valueKinds.set(node, count >= LEAST_DICTIONARY_KEYS && 2 * count > total ? kind : undefined);
    }
    return valueKinds.get(node);
  }
}
