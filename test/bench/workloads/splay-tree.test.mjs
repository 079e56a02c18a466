import assert from 'node:assert/strict';
import fc from 'fast-check';
import { plainLinks } from '../../../dist/bench/workloads/links.js';
import { SplayTree } from '../../../dist/bench/workloads/splay-tree.js';

const inOrder = (node) => (node ? [...inOrder(node.left), node.key, ...inOrder(node.right)] : []);

describe('the splay tree', () => {
  it('stays a search tree of its keys, with the newest on top', () => {
    const toggling = fc.property(fc.array(fc.nat(40), { size: 'large' }), (keys) => {
      const tree = new SplayTree({ ...plainLinks(), key: (node) => node.key });
      const model = new Set();
      for (const key of keys) {
        assert.equal(tree.has(key), model.has(key));
        if (model.delete(key)) {
          tree.remove(key);
        } else {
          tree.insert({ key, left: null, right: null });
          assert.equal(tree.top.key, key);
          const lesser = [...model].filter((other) => other < key);
          assert.equal(tree.keyBelowTop(), lesser.length > 0 ? Math.max(...lesser) : key);
          model.add(key);
        }
      }
      const sorted = [...model].sort((a, b) => a - b);
      assert.deepEqual(inOrder(tree.top), sorted);
    });
    fc.assert(toggling, { seed: 1 });
  });
});
