// node --test docs/examples/isolated/node-pglite.example.mjs
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { PGlite } from '@electric-sql/pglite';
import { isolated } from 'forkmark/testing';
import { countUsers, seed } from './shop.cjs';

let db;
before(async () => {
  db = await seed(new PGlite());
});
after(() => db.close());

test(
  'deletes every user',
  isolated(async () => {
    await db.exec('delete from users');
    assert.deepEqual(await countUsers(db), 0);
  }),
);

test(
  'still has every user',
  isolated(async () => {
    assert.deepEqual(await countUsers(db), 50_000);
  }),
);
