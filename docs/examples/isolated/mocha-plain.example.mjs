// npx mocha docs/examples/isolated/mocha-plain.example.mjs
import assert from 'node:assert/strict';
import { isolated } from 'forkmark/testing';
import { buildStock, sell } from './shop.cjs';

const stock = buildStock();

it(
  'sells an item',
  isolated(() => {
    assert.deepEqual(sell(stock, 7), { id: 7, left: 9 });
    stock.clear();
  }),
);

it(
  'starts from the full stock again',
  isolated(() => {
    assert.deepEqual(stock.get(7), { id: 7, left: 10 });
  }),
);
