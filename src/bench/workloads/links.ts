import { NULL, type Ref } from '../../base/ref.js';

/** A binary tree's edges, so that one algorithm serves refs and plain objects alike. */
export interface Links<Node> {
  readonly none: Node;
  left(node: Node): Node;
  right(node: Node): Node;
  setLeft(node: Node, child: Node): void;
  setRight(node: Node, child: Node): void;
}

interface RefField {
  get(node: Ref): Ref;
  set(node: Ref, child: Ref): void;
}

export const heapLinks = ({ left, right }: { left: RefField; right: RefField }): Links<Ref> => ({
  none: NULL,
  left: (node) => left.get(node),
  right: (node) => right.get(node),
  setLeft: (node, child) => left.set(node, child),
  setRight: (node, child) => right.set(node, child),
});

/** As with refs, `none` has the type of a node, and must not be read. */
export const plainLinks = <Node extends { left: Node; right: Node }>(): Links<Node> => ({
  none: null as never,
  left: (node) => node.left,
  right: (node) => node.right,
  setLeft(node, child) {
    node.left = child;
  },
  setRight(node, child) {
    node.right = child;
  },
});
