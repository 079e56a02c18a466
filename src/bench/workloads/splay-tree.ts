import type { Links } from './links.js';

export interface KeyedLinks<Node> extends Links<Node> {
  key(node: Node): number;
}

/** Sleator and Tarjan's top-down splay tree, over either kind of node. */
export class SplayTree<Node> {
  top: Node;

  constructor(private readonly links: KeyedLinks<Node>) {
    this.top = links.none;
  }

  has(key: number): boolean {
    if (this.top === this.links.none) return false;
    this.top = this.splay(this.top, key);
    return this.links.key(this.top) === key;
  }

  /** Adds a childless node whose key is new. */
  insert(node: Node): void {
    const { links } = this;
    if (this.top !== links.none) {
      const near = this.splay(this.top, links.key(node));
      if (links.key(near) < links.key(node)) {
        links.setLeft(node, near);
        links.setRight(node, links.right(near));
        links.setRight(near, links.none);
      } else {
        links.setRight(node, near);
        links.setLeft(node, links.left(near));
        links.setLeft(near, links.none);
      }
    }
    this.top = node;
  }

  /** The greatest key below that of the top node, or the top's own if it is the least. */
  keyBelowTop(): number {
    const { links } = this;
    let below = this.top;
    for (let next = links.left(below); next !== links.none; next = links.right(next)) below = next;
    return links.key(below);
  }

  /** Removes a key that is present. */
  remove(key: number): void {
    const { links } = this;
    const gone = this.splay(this.top, key);
    if (links.left(gone) === links.none) {
      this.top = links.right(gone);
    } else {
      this.top = this.splay(links.left(gone), key);
      links.setRight(this.top, links.right(gone));
    }
  }

  /** Visits parents first. A splay tree can be too deep for recursion. */
  forEach(visit: (node: Node) => void): void {
    const pending = [this.top];
    while (pending.length > 0) {
      const node = pending.pop() as Node;
      if (node === this.links.none) continue;
      visit(node);
      pending.push(this.links.right(node), this.links.left(node));
    }
  }

  /** Brings the node with this key, or a neighbour of it, to the top of a subtree. */
  private splay(subtree: Node, key: number): Node {
    const { links } = this;
    const { none } = links;
    // What the search has passed: a tree of lesser keys and one of greater, with their open ends.
    let lesser = none;
    let lesserEnd = none;
    let greater = none;
    let greaterEnd = none;
    let node = subtree;
    while (key !== links.key(node)) {
      if (key < links.key(node)) {
        const child = links.left(node);
        if (child !== none && key < links.key(child)) node = this.rotateRight(node, child);
        if (links.left(node) === none) break;
        if (greater === none) greater = node;
        else links.setLeft(greaterEnd, node);
        greaterEnd = node;
        node = links.left(node);
      } else {
        const child = links.right(node);
        if (child !== none && key > links.key(child)) node = this.rotateLeft(node, child);
        if (links.right(node) === none) break;
        if (lesser === none) lesser = node;
        else links.setRight(lesserEnd, node);
        lesserEnd = node;
        node = links.right(node);
      }
    }
    if (lesser !== none) {
      links.setRight(lesserEnd, links.left(node));
      links.setLeft(node, lesser);
    }
    if (greater !== none) {
      links.setLeft(greaterEnd, links.right(node));
      links.setRight(node, greater);
    }
    return node;
  }

  private rotateRight(parent: Node, child: Node): Node {
    this.links.setLeft(parent, this.links.right(child));
    this.links.setRight(child, parent);
    return child;
  }

  private rotateLeft(parent: Node, child: Node): Node {
    this.links.setRight(parent, this.links.left(child));
    this.links.setLeft(child, parent);
    return child;
  }
}
