import assert from 'node:assert/strict';
import { builds, FIXTURE, projectPerTest, RUNNERS } from './project.mjs';

const HEAD = "const assert = require('node:assert/strict');";
const suite = (files) =>
  Object.fromEntries(
    Object.entries(files).map(([name, code]) => [`test/${name}.cjs`, `${HEAD}\n${code}`]),
  );
const MOCHA = [...RUNNERS.mocha, '--slow=9999999'];
const PER_TEST = ['--isolate', 'test'];
const report = ({ status, stdout }) => ({
  status,
  text: stdout.replace(/ \(\d+m?s\)|^ +at .*\n/gm, ''),
});

describe('forkmark test, under mocha,', () => {
  const project = projectPerTest();

  async function assertSameReport({ alone, cloned }, command, modes = [[], PER_TEST]) {
    const expected = report(await alone(command));
    for (const flags of modes) assert.deepEqual(report(await cloned(flags, command)), expected);
    return expected;
  }

  it("prints mocha's own report, with the root hooks and the globals of other files", async () => {
    const files = suite({
      _globals: "global.unmet = []; console.log('loading');",
      a: `describe('a', () => {
          it('takes done', (done) => { console.log('said'); setTimeout(done, 1); });
          it('skips', function () { this.skip(); });
          describe('inner', () => {
            it('differs', () => assert.deepEqual({ n: 1 }, { n: 2 }));
            it('retries', function () { this.retries(1); assert.ok(this.test.currentRetry()); });
          });
          describe('unprepared', () => { before(() => assert.fail('no')); it('t', () => {}); it('u', () => {}); });
        });`,
      b: "describe('b', () => { it('leaves a call unmet', () => { unmet.push('send'); }); });",
      z: 'afterEach(() => assert.deepEqual(unmet, []));',
    });
    const { status, text } = await assertSameReport(project(files), MOCHA);
    assert.equal(status, 3, text);
  });

  it('lets .only, --grep and --bail reach across files', async () => {
    const files = project(
      suite({
        a: "describe('a', () => { it('t', () => assert.fail()); it.only('u', () => assert.fail()); });",
        b: "describe.only('b', () => { it('t', () => {}); it('v', () => {}); });",
        c: "describe('c', () => { it('t', () => assert.fail()); });",
      }),
    );
    assert.match(
      (await assertSameReport(files, [...MOCHA, '--grep=v', '--invert'], [[]])).text,
      /1 passing\s+1 failing/,
    );
    assert.match(
      (await assertSameReport(files, [...MOCHA, '--bail'], [[]])).text,
      /0 passing\s+1 failing/,
    );
  });

  it('runs the global fixtures once, and gives each test the preload as it was', async () => {
    const deletes = (name) =>
      `it('${name}', () => assert.ok(require('../db.cjs').users.delete('bob')));`;
    const { cloned, read } = project({
      ...FIXTURE,
      'global.cjs':
        "exports.mochaGlobalSetup = exports.mochaGlobalTeardown = () => require('node:fs').appendFileSync('fixtures', '.');",
      ...suite({ a: deletes('t') + deletes('u') }),
    });
    const { status, output } = await cloned(
      ['--preload', './db.cjs', ...PER_TEST],
      [...MOCHA, '-r', './global.cjs', '--parallel'],
    );
    assert.equal(status, 0, output);
    assert.match(output, /2 passing/);
    assert.deepEqual([read('builds'), read('fixtures')], [builds(3), '..']);
  });

  it('fails a file whose process ends badly, and goes on', async () => {
    const { cloned } = project(
      suite({
        a: "describe('a', () => { it('t', () => process.kill(process.pid, 'SIGKILL')); });",
        b: "it('exits', () => process.exit(0));",
        c: "it('throws later', () => { process.once('beforeExit', () => assert.fail('too late')); });",
        d: "it('passes', () => {});",
      }),
    );
    const { status, output } = await cloned([], MOCHA);
    assert.equal(status, 3, output);
    assert.match(
      output,
      /2 passing.*a\.cjs:.*before its last test.*b\.cjs:.*status 0.*c\.cjs:.*after its last test/s,
    );
  });

  it('finds under --exit the error that would come during a later file', async () => {
    const { cloned } = project(
      suite({
        a: "it('t', () => { setTimeout(() => assert.fail('too late'), 20); });",
        b: "it('u', () => { setInterval(() => {}, 1000); });",
      }),
    );
    const { status, output } = await cloned([], [...MOCHA, '--exit']);
    assert.match(output, /too late/);
    assert.equal(status, 1);
  });

  it('fails as mocha does on a file that cannot be loaded', async () => {
    const { status, stderr } = await project(suite({ a: "throw new Error('no');" })).cloned(
      [],
      MOCHA,
    );
    assert.match(stderr, /Exception during run: Error: no/);
    assert.equal(status, 1);
  });
});
