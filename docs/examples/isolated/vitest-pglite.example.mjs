// npx vitest run --root docs/examples/isolated pglite

import { PGlite } from '@electric-sql/pglite';
import { isolated } from 'forkmark/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { countUsers, seed } from './shop.cjs';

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
