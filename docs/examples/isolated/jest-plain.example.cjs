// npx jest --config docs/examples/isolated/jest.config.json plain
const { isolated } = require('forkmark/testing');
const { buildStock, sell } = require('./shop.cjs');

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
