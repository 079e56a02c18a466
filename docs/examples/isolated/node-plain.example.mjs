// node --test docs/examples/isolated/node-plain.example.mjs
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isolated } from 'forkmark/testing';
import { buildStock, sell } from './shop.cjs';

const stock = buildStock();

test(
  'sells an item',
  isolated(() => {
    assert.deepEqual(sell(stock, 7), { id: 7, left: 9 });
    stock.clear();
  }),
);

test(
  'starts from the full stock again',
  isolated(() => {
    assert.deepEqual(stock.get(7), { id: 7, left: 10 });
  }),
);
