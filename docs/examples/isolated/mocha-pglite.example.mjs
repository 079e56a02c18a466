// npx mocha --timeout 60000 docs/examples/isolated/mocha-pglite.example.mjs
import assert from 'node:assert/strict';
import { PGlite } from '@electric-sql/pglite';
import { isolated } from 'forkmark/testing';
import { countUsers, seed } from './shop.cjs';

let db;
before(async () => {
  db = await seed(new PGlite());
});
after(() => db.close());

it(
  'deletes every user',
  isolated(async () => {
    await db.exec('delete from users');
    assert.deepEqual(await countUsers(db), 0);
  }),
);

it(
  'still has every user',
  isolated(async () => {
    assert.deepEqual(await countUsers(db), 50_000);
  }),
);
