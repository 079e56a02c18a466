// The preload: a Postgres in memory, which takes seconds to start and fill.
import { PGlite } from '@electric-sql/pglite';
import { seed } from './shop.cjs';

export const db = await seed(new PGlite());
