// Graphs whose order in memory is easy or hard for a marker that reads by block.

export const NODE_BYTES = 32;

function shuffle(refs) {
  let state = 1;
  for (let i = refs.length - 1; i > 0; i--) {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    const j = Math.floor((state / 2 ** 32) * (i + 1));
    [refs[i], refs[j]] = [refs[j], refs[i]];
  }
  return refs;
}

/** A balanced tree in which each node comes before its subtrees. */
function tree(refs, { left, right }, first = 0, count = refs.length) {
  if (count === 0) return 0;
  const onLeft = count >> 1;
  left.set(refs[first], tree(refs, { left, right }, first + 1, onLeft));
  right.set(refs[first], tree(refs, { left, right }, first + 1 + onLeft, count - 1 - onLeft));
  return refs[first];
}

function list(refs, { left }) {
  for (let i = 1; i < refs.length; i++) left.set(refs[i - 1], refs[i]);
  return refs[0];
}

/** The tree, with every empty field pointing somewhere: it has no leaves, and many cycles. */
function graph(refs, fields) {
  const root = tree(refs, fields);
  for (const [i, field] of [fields.left, fields.right].entries()) {
    const targets = shuffle(refs.slice(i));
    refs.forEach((ref, at) => {
      if (field.get(ref) === 0) field.set(ref, targets[at % targets.length]);
    });
  }
  return root;
}

export const LAYOUTS = {
  'shuffled tree': (refs, fields) => tree(shuffle(refs), fields),
  'shuffled graph': (refs, fields) => graph(shuffle(refs), fields),
  'preorder tree': tree,
  'postorder tree': (refs, fields) => tree(refs.reverse(), fields),
  list,
  'shuffled list': (refs, fields) => list(shuffle(refs), fields),
};

/** Allocates `count` nodes, links them all, and returns their root. */
export function buildLayout(heap, layout, count) {
  const Node = heap.shape('Node', { left: 'ref', right: 'ref', a: 'f64', b: 'f64', c: 'f64' });
  const refs = Int32Array.from({ length: count }, () => Node.alloc());
  return heap.root(LAYOUTS[layout](refs, Node.fields));
}
