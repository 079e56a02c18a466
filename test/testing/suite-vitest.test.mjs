import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { rmSync } from 'node:fs';
import { awaitPreloads } from '../../dist/testing/suite/runners/vitest-patience.js';
import { builds, FIXTURE, projectPerTest, RUNNERS } from './project.mjs';

const HEAD = "import { afterAll, describe, expect, test, vi } from 'vitest';\n";
const VITEST = [...RUNNERS.vitest, '--reporter=verbose'];
const PER_TEST = ['--isolate', 'test'];

/** The report's lines, without times. */
function report({ status, output }) {
  const lines = output
    .split('\n')
    .filter((line) => !/Start at|Duration|^forkmark: Tests run in fresh/.test(line));
  return {
    status,
    lines: lines
      .map((line) => line.replace(/ \d+m?s$/, ''))
      .filter(Boolean)
      .sort(),
  };
}

describe('forkmark test, under vitest,', () => {
  const project = projectPerTest();

  it("prints vitest's own report, and writes its snapshots", async () => {
    const { alone, cloned, read, pathOf } = project({
      'a.test.mjs': `${HEAD}
        test.skip('skipped first', () => {});
        test('seven', () => { console.log('said'); expect(7).toMatchSnapshot(); });
        describe('inner', () => {
          test.each([1])('row %i', (row) => { expect.soft(row).toBe(2); });
          test('skips', ({ skip }) => skip());
          test.todo('later');
          afterAll(() => { throw new Error('left open'); });
        });
        describe.skip('never', () => { test('t', () => {}); });
        test('eight', () => { expect(8).toMatchSnapshot(); });`,
    });
    const run = async (outcome) => {
      const result = { ...report(await outcome), snapshots: read('__snapshots__/a.test.mjs.snap') };
      rmSync(pathOf('__snapshots__'), { recursive: true });
      return result;
    };
    const expected = await run(alone(VITEST));
    assert.match(expected.lines.join('\n'), /1 failed \| 2 passed \| 3 skipped \| 1 todo/);
    for (const flags of [[], PER_TEST])
      assert.deepEqual(await run(cloned(flags, VITEST)), expected);
  });

  it('gives each test the preload and its imports as they were, unless it mocks them, and survives a crash', async () => {
    const { cloned, read } = project({
      ...FIXTURE,
      'db.mjs': "await import('./db.cjs'); export let count = 0; export const add = () => count++;",
      'a.test.mjs': `${HEAD} import { add, count } from './db.mjs'; import { users } from './users.cjs';
        test.each([1, 2])('deletes %i', () => { add(); expect([users.delete('bob'), count]).toEqual([true, 1]); });`,
      'b.test.mjs': `${HEAD} import { count } from './db.mjs'; vi.mock('./db.mjs', () => ({ count: 7 }));
        test('mocks', () => expect(count).toBe(7));`,
      'c.test.mjs': `${HEAD} test('crashes', () => process.kill(process.pid, 'SIGKILL'));`,
    });
    const { status, output } = await cloned(['--preload', './db.mjs', ...PER_TEST], VITEST);
    assert.match(output, /Tests +3 passed \(4\)/);
    assert.deepEqual([status, read('builds')], [1, builds(7)]);
  });

  it('fails a file whose snapshots cannot be made one test at a time, and spoils none', async () => {
    const { cloned, read } = project({
      'a.test.mjs': `${HEAD} test('t', () => expect([1]).toMatchInlineSnapshot());\ntest('u', () => expect([2]).toMatchInlineSnapshot());`,
      'b.test.mjs': `${HEAD} test.each([1, 2])('same', (n) => expect(n).toMatchSnapshot());`,
    });
    const { status, output } = await cloned(PER_TEST, VITEST);
    assert.match(output, /cannot write inline snapshots/);
    assert.match(output, /the tests named 'same'/);
    assert.match(read('a.test.mjs'), /expect\(\[2\]\)\.toMatchInlineSnapshot\(\)/);
    assert.throws(() => read('__snapshots__/b.test.mjs.snap'), /ENOENT/);
    assert.equal(status, 1);
  });

  it('keeps a file for a worker whose preloads outlast the time that vitest gives it', async () => {
    const sent = [];
    const worker = Object.assign(new EventEmitter(), { send: (message) => sent.push(message) });
    awaitPreloads(worker, 1);
    const [started] = await once(worker, 'message');
    worker.on('message', assert.fail).send('run');
    assert.deepEqual([started.type, sent], ['started', []]);
    worker.emit('message', started);
    assert.deepEqual(sent, ['run']);
  });

  it('refuses settings under which files share a process', async () => {
    const { cloned } = project({ 'a.test.mjs': `${HEAD} test('t', () => {});` });
    for (const [flag, remedy] of [
      ['--pool=threads', /--pool=forks/],
      ['--no-isolate', /Give it --isolate/],
    ]) {
      const { status, stderr } = await cloned([], [...VITEST, flag]);
      assert.match(stderr, remedy);
      assert.equal(status, 2);
    }
  });
});
