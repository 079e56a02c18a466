// NODE_OPTIONS=--experimental-vm-modules npx jest --config docs/examples/isolated/jest.config.json pglite
const { PGlite } = require('@electric-sql/pglite');
const { isolated } = require('forkmark/testing');
const { countUsers, seed } = require('./shop.cjs');

let db;
beforeAll(async () => {
  db = await seed(new PGlite());
});
afterAll(() => db.close());

test(
  'deletes every user',
  isolated(async () => {
    await db.exec('delete from users');
    expect(await countUsers(db)).toEqual(0);
  }),
);

test(
  'still has every user',
  isolated(async () => {
    expect(await countUsers(db)).toEqual(50_000);
  }),
);
