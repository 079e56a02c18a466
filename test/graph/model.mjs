// Random models, and the slow and obvious answers to check HeapGraph against.
import fc from 'fast-check';
import { edgesOf } from './fixtures.mjs';

export const models = (name = fc.constantFrom('A', 'B', 'C')) =>
  fc.integer({ min: 1, max: 24 }).chain((count) => {
    const edge = fc.record({
      to: fc.nat(count - 1),
      type: fc.constantFrom('property', 'property', 'internal', 'context', 'weak'),
    });
    const size = fc.oneof(fc.nat(300), fc.nat(2 ** 30), fc.constant(2 ** 33));
    const node = fc.record({ name, size, edges: fc.array(edge, { maxLength: 4 }) });
    return fc.array(node, { minLength: count, maxLength: count });
  });

/** The distance from the root to each node that it reaches without passing `removed`. */
export function distances(model, removed) {
  const found = new Map(removed === 0 ? [] : [[0, 0]]);
  for (const [node, distance] of found) {
    for (const { to, type } of edgesOf(model[node])) {
      if (type !== 'weak' && to !== removed && !found.has(to)) found.set(to, distance + 1);
    }
  }
  return found;
}

export function dominatedBy(model, node) {
  const left = distances(model, node);
  return [...distances(model).keys()].filter((other) => !left.has(other));
}

export const bytesOf = (model, nodes) => [...nodes].reduce((sum, n) => sum + model[n].size, 0);

export function summaryOf(model) {
  const reached = distances(model);
  return {
    nodes: model.length,
    edges: model.flatMap(edgesOf).length,
    reachableNodes: reached.size,
    reachableBytes: bytesOf(model, reached.keys()),
  };
}
