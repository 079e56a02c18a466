import { createRandom } from '../../base/random.js';

/** What a layout needs of either kind of node. */
export interface NodeMaker<Node> {
  create(value: number): Node;
  link(parent: Node, left: Node, right: Node): void;
  /** Room for `length` nodes, outside the tree. */
  list(length: number): { [index: number]: Node };
}

/** Builds the first tree, of an odd number of nodes, and returns its root. */
export type TreeLayout = <Node>(maker: NodeMaker<Node>, nodes: number) => Node;

/** Allocates depth first, so that a marker walks through memory in order. */
export function inOrder<Node>(maker: NodeMaker<Node>, nodes: number): Node {
  function build(position: number): Node {
    const node = maker.create(position);
    if (2 * position < nodes) maker.link(node, build(2 * position), build(2 * position + 1));
    return node;
  }
  return build(1);
}

/** The same tree with its nodes allocated in random order, so that every edge is a cache miss. */
export function shuffled<Node>(maker: NodeMaker<Node>, nodes: number): Node {
  // The shuffle has its own random numbers, so that both layouts see the same operations.
  const random = createRandom(nodes);
  const order = new Int32Array(nodes);
  for (let i = 0; i < nodes; i++) {
    const other = random.int(i + 1);
    order[i] = order[other];
    order[other] = i + 1;
  }
  const byPosition = maker.list(nodes + 1);
  for (let i = 0; i < nodes; i++) byPosition[order[i]] = maker.create(order[i]);
  for (let position = 1; 2 * position < nodes; position++) {
    maker.link(byPosition[position], byPosition[2 * position], byPosition[2 * position + 1]);
  }
  return byPosition[1];
}
