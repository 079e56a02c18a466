// What a test pays for a fresh fixture: by snapshot.run, and by the alternatives.
//
//   node bench/isolation.mjs
import assert from 'node:assert/strict';
import { snapshot } from 'forkmark';

const RUNS = 31;
const REBUILDS = 3;
const OBJECTS = 500_000;

/** One call straight after another, so that what each leaves behind counts too. */
async function medianMs(count, work) {
  const times = [];
  while (times.length < count) {
    const startMs = performance.now();
    await work();
    times.push(performance.now() - startMs);
  }
  return times.sort((a, b) => a - b)[count >> 1];
}

/** The clones go first, from a process that holds one fixture, as a test file does. */
async function compare(title, test, fixture, alternatives) {
  const runMs = await medianMs(RUNS, () => snapshot.run(() => test(fixture)));
  console.log(`${title}\n  ${'snapshot.run'.padEnd(28)}${runMs.toFixed(1).padStart(8)} ms`);
  for (const [name, work] of Object.entries(alternatives)) {
    const ms = await medianMs(REBUILDS, work);
    const ratio = (ms / runMs).toFixed(1);
    console.log(`  ${name.padEnd(28)}${ms.toFixed(1).padStart(8)} ms, ${ratio} times as long`);
  }
}

function build() {
  const users = new Map();
  for (let id = 0; id < OBJECTS; id++) users.set(id, { id, name: `user ${id}`, tags: [id % 7] });
  return users;
}
function test(users) {
  for (let id = 0; id < 100; id++) assert.ok(users.delete(id * 4999));
  assert.equal(users.size, OBJECTS - 100);
}
const users = build();
await compare(`A Map of ${OBJECTS} objects; the test deletes 100`, test, users, {
  'build it again': () => test(build()),
  structuredClone: () => test(structuredClone(users)),
});
