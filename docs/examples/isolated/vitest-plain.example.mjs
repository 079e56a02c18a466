// npx vitest run --root docs/examples/isolated plain

import { isolated } from 'forkmark/testing';
import { expect, test } from 'vitest';
import { buildStock, sell } from './shop.cjs';

const stock = buildStock();

test(
  'sells an item',
  isolated(() => {
    expect(sell(stock, 7)).toEqual({ id: 7, left: 9 });
    stock.clear();
  }),
);

test(
  'starts from the full stock again',
  isolated(() => {
    expect(stock.get(7)).toEqual({ id: 7, left: 10 });
  }),
);
