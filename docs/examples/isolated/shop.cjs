// The fixtures, which are slow to build, and the code under test. BUGS=1 breaks it.

function buildStock(count = 50_000) {
  return new Map(Array.from({ length: count }, (_, id) => [id, { id, left: 10 }]));
}

function sell(stock, id) {
  const item = stock.get(id);
  item.left -= process.env.BUGS ? 2 : 1;
  console.log(`sold one of item ${id}`);
  return item;
}

async function seed(db, count = 50_000) {
  await db.exec(`
    create table users (id integer primary key, name text);
    insert into users select n, 'user ' || n from generate_series(1, ${count}) n;`);
  return db;
}

async function countUsers(db) {
  return (await db.query('select count(*) from users')).rows[0].count;
}

module.exports = { buildStock, countUsers, seed, sell };
