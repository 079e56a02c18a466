import assert from 'node:assert/strict';
import fc from 'fast-check';
import { edgesOf, readModel, SHOP, SHOP_SUMMARY } from './fixtures.mjs';
import { bytesOf, distances, dominatedBy, models } from './model.mjs';

const forRandomGraphs = (check) =>
  fc.assert(
    fc.asyncProperty(models(), async (model) => check(model, await readModel(model))),
    { seed: 4, numRuns: 300 },
  );

describe('HeapGraph', () => {
  it('counts what is reachable by class, and keeps strings apart from instances', async () => {
    const graph = await readModel(SHOP);
    assert.deepEqual(graph.summary(), SHOP_SUMMARY);
    assert.deepEqual(graph.warnings, []);
    assert.deepEqual(graph.census(), [
      { name: '(string)', count: 1, bytes: 5000, retainedBytes: 5000 },
      { name: 'User', count: 1, bytes: 400, retainedBytes: 400 },
      { name: 'Session', count: 2, bytes: 50, retainedBytes: 5050 },
      { name: 'Shop', count: 1, bytes: 10, retainedBytes: 5460 },
      { name: '(synthetic)', count: 1, bytes: 0, retainedBytes: 5460 },
    ]);
  });

  it('finds a retaining path by name, by id and by node', async () => {
    const graph = await readModel(SHOP);
    const path = graph.retainingPath('User');
    assert.deepEqual(path, [
      { edge: 'shop', id: 2, name: 'Shop', bytes: 10 },
      { edge: 'field0', id: 3, name: 'Session', bytes: 20 },
      { edge: 'usér "a"\n', id: 5, name: 'User', bytes: 400 },
    ]);
    assert.deepEqual(graph.retainingPath(path[2]), path);
    assert.equal(graph.retainingPath(4).at(-1).edge, '[7]');
    assert.equal(graph.retainingPath(6).at(-1).label, 'Session');
    for (const absent of ['Basket', 7, 8, 99]) assert.equal(graph.retainingPath(absent), undefined);
  });

  it('lists the nodes that retain the most', async () => {
    const graph = await readModel(SHOP);
    const ids = (options) => graph.largest(options).map(({ id }) => id);
    assert.deepEqual(ids(), [2, 3, 6, 5, 4]);
    assert.deepEqual(ids({ limit: 2 }), [2, 3]);
    assert.deepEqual(ids({ name: 'Session' }), [3, 4]);
    assert.deepEqual(ids({ name: 'Basket' }), []);
  });

  it('reports growth, new classes and vanished ones', async () => {
    const later = structuredClone(SHOP);
    later[1].edges.push(6);
    later[4].name = 'Guest';
    assert.deepEqual((await readModel(later)).growthSince(await readModel(SHOP)), [
      { name: 'Guest', count: 1, bytes: 400, addedCount: 1, addedBytes: 400 },
      { name: 'Session', count: 3, bytes: 51, addedCount: 1, addedBytes: 1 },
      { name: 'User', count: 0, bytes: 0, addedCount: -1, addedBytes: -400 },
    ]);
  });

  it('names a wrong argument', async () => {
    const graph = await readModel(SHOP);
    const code = 'ERR_INVALID_ARGUMENT';
    assert.throws(() => graph.growthSince('old.heapsnapshot'), { code });
    assert.throws(() => graph.retainingPath(), { code });
    assert.throws(() => graph.largest({ limit: 0 }), { code });
    assert.throws(() => graph.largest({ limt: 1 }), /Did you mean 'limit'/);
  });

  it('gives paths that exist and are shortest', () =>
    forRandomGraphs((model, graph) => {
      for (const [node, distance] of distances(model)) {
        const path = graph.retainingPath(node + 1);
        assert.equal(path.length, distance);
        let from = 0;
        for (const step of path) {
          const edge = edgesOf(model[from]).find(({ name }) => name === step.edge);
          assert.notEqual(edge.type, 'weak');
          assert.equal(edge.to + 1, step.id);
          from = edge.to;
        }
        assert.equal(from, node);
      }
    }));

  it('gives as retained what removing a node would free', () =>
    forRandomGraphs((model, graph) => {
      const reached = [...distances(model).keys()];
      for (const node of reached) {
        assert.equal(graph.retainedBytes(node + 1), bytesOf(model, dominatedBy(model, node)));
      }
      for (const { name, count, retainedBytes } of graph.census()) {
        const members = reached.filter((node) => model[node].name === name);
        const dominated = new Set(members.flatMap((node) => dominatedBy(model, node)));
        assert.deepEqual([count, retainedBytes], [members.length, bytesOf(model, dominated)]);
      }
    }));

  it('walks a long doubly linked list without recursion', async () => {
    const length = 100_000;
    const link = (_, at) => ({ name: 'Link', size: 1, edges: [(at + 1) % length, at && at - 1] });
    const graph = await readModel(Array.from({ length }, link));
    assert.equal(graph.retainedBytes(11), length - 10);
    assert.equal(graph.census()[0].retainedBytes, length);
    assert.equal(graph.retainingPath(length).length, length - 1);
  });

  describe('with a WeakMap', () => {
    const pair = (to, table) => ({
      to,
      type: 'internal',
      name: `1 / part of key (Key @0) -> value (Value @0) pair in WeakMap (table @${table + 1})`,
    });
    const namesTo = (graph, name) => graph.retainingPath(name).map((step) => step.name);

    it('explains a value by its key, and never a key by its value', async () => {
      const graph = await readModel([
        { name: 'Root', edges: [1, 2] },
        { name: 'Table', edges: [pair(6, 1)] },
        { name: 'Far', edges: [3] },
        { name: 'Farther', edges: [4] },
        { name: 'Owner', edges: [5] },
        { name: 'Key', size: 1, edges: [pair(6, 1)] },
        { name: 'Value', size: 10, edges: [5] },
      ]);
      assert.deepEqual(namesTo(graph, 'Value'), ['Far', 'Farther', 'Owner', 'Key', 'Value']);
      assert.equal(graph.retainedBytes('Owner'), 11);
    });

    it('never explains a table by one of its values', async () => {
      const graph = await readModel([
        { name: 'Root', edges: [1, 2] },
        { name: 'Key', edges: [pair(6, 5)] },
        { name: 'Far', edges: [3] },
        { name: 'Farther', edges: [4] },
        { name: 'Owner', edges: [5] },
        { name: 'Table', edges: [pair(6, 5)] },
        { name: 'Value', edges: [5] },
      ]);
      assert.deepEqual(namesTo(graph, 'Table'), ['Far', 'Farther', 'Owner', 'Table']);
      assert.deepEqual(namesTo(graph, 'Value'), ['Key', 'Value']);
    });

    it('counts a value that half of a pair leads to as reachable', async () => {
      const graph = await readModel([
        { name: 'Root', edges: [1] },
        { name: 'Table', edges: [pair(2, 1)] },
        { name: 'Value', size: 10 },
      ]);
      assert.equal(graph.summary().reachableNodes, 3);
      assert.equal(graph.retainedBytes('Table'), 10);
    });
  });
});
