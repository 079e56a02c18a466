// In this folder: forkmark test --preload ./seeded-db.mjs --isolate test -- mocha users.example.mjs
import assert from 'node:assert/strict';
import { db } from './seeded-db.mjs';
import { countUsers } from './shop.cjs';

it('deletes every user', async () => {
  await db.exec('delete from users');
  assert.equal(await countUsers(db), 0);
});

it('still has every user', async () => {
  assert.equal(await countUsers(db), 50_000);
});
