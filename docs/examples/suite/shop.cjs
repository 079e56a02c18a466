// The code under test.

async function seed(db, count = 50_000) {
  await db.exec(`
    create table users (id integer primary key, name text);
    insert into users select n, 'user ' || n from generate_series(1, ${count}) n;`);
  return db;
}

async function countUsers(db) {
  return (await db.query('select count(*) from users')).rows[0].count;
}

module.exports = { countUsers, seed };
