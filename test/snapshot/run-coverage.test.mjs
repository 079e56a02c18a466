import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { snapshot } from 'forkmark';
import { canCloneRuntime, folderPerTest, outputsPerTest } from './support.mjs';

const SUBJECT = `exports.both = function both() {};
exports.there = function there() {};
exports.never = function never() {};`;

/** Sums the calls of the subject's functions. */
function callsIn(scripts) {
  const calls = { both: 0, there: 0, never: 0 };
  const functions = scripts
    .filter(({ url }) => url.endsWith('subject.cjs'))
    .flatMap((s) => s.functions);
  for (const { functionName, ranges } of functions) {
    if (functionName in calls) calls[functionName] += ranges[0].count;
  }
  return calls;
}

(canCloneRuntime ? describe : describe.skip)('coverage of a run', () => {
  const folder = folderPerTest();
  const outputOf = outputsPerTest();
  const EXPECTED = { both: 4, there: 2, never: 0 };
  function exercise() {
    const path = join(folder(), 'subject.cjs');
    writeFileSync(path, SUBJECT);
    return `const { both, there } = require(${JSON.stringify(path)});
      both();
      await snapshot.run(() => snapshot.run(() => both(there())));
      await snapshot.run(() => { both(there()); throw 0; }).catch(() => {});
      both();`;
  }

  it('counts each call once under NODE_V8_COVERAGE', async () => {
    const out = join(folder(), 'out');
    const env = { ...process.env, NODE_V8_COVERAGE: out };
    assert.equal(await outputOf(`(async () => { ${exercise()} })()`, { env }), '');
    const read = (name) => JSON.parse(readFileSync(join(out, name), 'utf8')).result;
    assert.deepEqual(callsIn(readdirSync(out).flatMap(read)), EXPECTED);
  });

  for (const [when, first] of [
    ['before', ''],
    ['after', 'await snapshot.run(() => {});'],
  ]) {
    it(`counts each call once in an inspector session that opens ${when} the first run`, async () => {
      const output = await outputOf(`(async () => { ${first}
        const session = new (require('inspector/promises').Session)();
        const post = session.post.bind(session);
        session.connect();
        await post('Profiler.enable');
        await post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
        ${exercise()}
        const { result } = await post('Profiler.takePreciseCoverage');
        console.log(JSON.stringify(result.filter(({ url }) => url.endsWith('subject.cjs'))));
      })()`);
      assert.equal(JSON.parse(output).length, 1);
      assert.deepEqual(callsIn(JSON.parse(output)), EXPECTED);
    });
  }

  it("adds to Istanbul's counters, for a file that only the clone has loaded too", async () => {
    const record = (s, b) => ({ hash: 'h', s: { 0: s }, f: {}, b: { 0: b } });
    const files = { 'a.js': record(5, [1, 0]) };
    globalThis.__coverage__ = files;
    try {
      await snapshot.run(() => {
        files['a.js'].s[0] += 2;
        files['a.js'].b[0][1]++;
        files['b.js'] = record(1, [0, 1]);
      });
    } finally {
      delete globalThis.__coverage__;
    }
    assert.deepEqual(files, { 'a.js': record(7, [1, 1]), 'b.js': record(1, [0, 1]) });
  });
});
