import assert from 'node:assert/strict';
import { builds, FIXTURE, projectPerTest, RUNNERS } from './project.mjs';

const SNAPSHOT =
  '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`total 1`] = `7`;\n';
const JEST = [...RUNNERS.jest, '--testTimeout=600000', '--json', '--config={"transform":{}}'];

function verdicts({ status, stdout }) {
  const { testResults, snapshot, coverageMap } = JSON.parse(stdout);
  const tests = testResults.flatMap((file) =>
    file.assertionResults.map((test) => `${test.title}: ${test.status}`),
  );
  return { status, tests: tests.sort(), matched: snapshot.matched, coverageMap };
}

describe('forkmark test, under jest,', () => {
  const project = projectPerTest();

  it("gives jest's verdicts, snapshots and coverage, of a preloaded file too", async () => {
    const { alone, cloned, read } = project({
      'sign.js': "module.exports = (n) => (n < 0 ? '-' : n > 0 ? '+' : '');",
      'db.js': "require('./sign.js')(-1);",
      '__snapshots__/a.test.js.snap': SNAPSHOT,
      'a.test.js': "require('./db.js'); test('total', () => expect(7).toMatchSnapshot());",
      'b.test.js':
        "test('counts', () => { expect.assertions(2); expect(require('./sign.js')(1)).toBe('+'); });",
    });
    const command = [...JEST, '-u', '--coverage', '--coverageReporters=none'];
    const expected = verdicts(await alone(command));
    assert.deepEqual(expected.tests, ['counts: failed', 'total: passed']);
    assert.deepEqual(verdicts(await cloned(['--preload', './db.js'], command)), expected);
    assert.equal(read('__snapshots__/a.test.js.snap'), SNAPSHOT);
  });

  it('gives each file the preload and its imports as they were, unless it mocks them, and survives a crash', async () => {
    const deletes =
      "test('deletes', () => { require('./db.cjs'); expect(require('./users.cjs').users.delete('bob')).toBe(true); });";
    const { cloned, read } = project({
      ...FIXTURE,
      'a.test.js': deletes,
      'b.test.js': deletes,
      'c.test.js':
        "jest.mock('./db.cjs', () => 7); test('mocks', () => expect(require('./db.cjs')).toBe(7));",
      'd.test.js': "test('crashes', () => process.kill(process.pid, 'SIGKILL'));",
    });
    const run = await cloned(['--preload', './db.cjs'], [...JEST, '--runInBand']);
    const { status, tests } = verdicts(run);
    assert.deepEqual(tests, ['deletes: passed', 'deletes: passed', 'mocks: passed'], run.stderr);
    assert.match(run.stderr, /FAIL .*d\.test\.js/);
    assert.deepEqual([status, read('builds')], [1, builds(4)]);
  });

  it('gives a preloaded ES module to import', async () => {
    const { cloned, read } = project({
      ...FIXTURE,
      'db.mjs': "export const { users } = (await import('./db.cjs')).default; export default 7;",
      'a.test.mjs':
        "import seven, { users } from './db.mjs'; test('t', () => expect([seven, users.size]).toEqual([7, 2]));",
    });
    const env = { NODE_OPTIONS: '--experimental-vm-modules' };
    const { status, stderr } = await cloned(['--preload', './db.mjs'], JEST, env);
    assert.equal(status, 0, stderr);
    assert.equal(read('builds'), '.');
  });
});
