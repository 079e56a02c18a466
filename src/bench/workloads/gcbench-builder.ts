import type { Links } from './links.js';

export interface Forest<Node> extends Links<Node> {
  create(left: Node, right: Node, value: number): Node;
  value(node: Node): number;
  /** A few numbered roots. */
  held(slot: number): Node;
  hold(slot: number, node: Node): void;
}

const MAX_DEPTH = 30;
/** The root slots that a builder uses, from 0. */
export const BUILDER_SLOTS = MAX_DEPTH + 3;

export const treeNodes = (depth: number): number => 2 ** (depth + 1) - 1;

/**
 * Builds a tree a node or two at a time, so that an operation is short however deep the tree. Its
 * stack is in root slots, so a safepoint may follow any step. The finished tree is in slot 0.
 */
export class TreeBuilder<Node> {
  /** The depth of the subtree in each slot: still to grow (top down), or complete (bottom up). */
  private readonly depths = new Int32Array(BUILDER_SLOTS);
  private height = 0;
  private depth = 0;
  private topDown = false;
  private serial = 0;

  constructor(private readonly forest: Forest<Node>) {}

  /** Drops the last tree and begins another, of depth 1 or more. */
  begin(depth: number, topDown: boolean): void {
    this.depth = depth;
    this.topDown = topDown;
    this.height = 0;
    const first = this.leaf();
    this.push(first, 0);
    if (topDown) this.push(first, depth);
  }

  /** Adds two nodes, and says whether the tree is complete. */
  step(): boolean {
    if (this.topDown) return this.growDown();
    this.growUp();
    this.growUp();
    return this.depths[0] === this.depth;
  }

  private growDown(): boolean {
    const depth = this.depths[this.height - 1];
    const parent = this.pop();
    const left = this.leaf();
    const right = this.leaf();
    this.forest.setLeft(parent, left);
    this.forest.setRight(parent, right);
    if (depth > 1) {
      this.push(right, depth - 1);
      this.push(left, depth - 1);
    }
    return this.height === 1;
  }

  private growUp(): void {
    const depth = this.depths[this.height - 1];
    if (this.height > 1 && this.depths[this.height - 2] === depth) {
      const right = this.pop();
      this.push(this.create(this.pop(), right), depth + 1);
    } else {
      this.push(this.leaf(), 0);
    }
  }

  private leaf(): Node {
    return this.create(this.forest.none, this.forest.none);
  }

  private create(left: Node, right: Node): Node {
    this.serial = (this.serial + 1) & 0x3fffffff;
    return this.forest.create(left, right, this.serial);
  }

  private push(node: Node, depth: number): void {
    this.depths[this.height] = depth;
    this.forest.hold(this.height++, node);
  }

  private pop(): Node {
    const node = this.forest.held(--this.height);
    this.forest.hold(this.height, this.forest.none);
    return node;
  }
}
