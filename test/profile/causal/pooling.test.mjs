// Harness: one-build
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { formatCoz } from '../../../dist/profile/causal/coz-file.js';
import { beginFingerprint } from '../../../dist/profile/causal/fingerprint.js';
import { checkProfilePath, saveRun } from '../../../dist/profile/causal/pooling.js';
import { scratchFolder } from '../../support/results.mjs';

describe('saving a run to a profile', () => {
  const path = scratchFolder();
  const runOf = (program) => formatCoz([], new Date(), program);
  function saveOver(earlier, run = {}) {
    writeFileSync(path('p.coz'), earlier);
    checkProfilePath(path('p.coz'));
    saveRun(path('p.coz'), { text: runOf('a'), program: 'a', isEmpty: false, ...run });
    return readFileSync(path('p.coz'), 'utf8').match(/^\ufeff?startup\t/gm).length;
  }

  it('adds to the runs of the same program, however an editor saved them', () => {
    const run = runOf('a');
    for (const text of [run, `\ufeff${run}`, run.replaceAll('\n', '\r\n'), run.trimEnd()])
      assert.equal(saveOver(text), 2);
    assert.deepEqual(readdirSync(path()), ['p.coz']);
  });

  it('moves any other profile aside whole, and never over an older one', () => {
    const others = [
      runOf('b'),
      `${runOf('a')}startup\ttime=1\nruntime\ttime=1\n`,
      `${runOf('a')}experiment\tselected=cut`,
      '{"type":"startup","time":1}\n',
      gzipSync(runOf('a')),
      Buffer.from(`\ufeff${runOf('a')}`, 'utf16le'),
    ];
    for (const other of others) assert.equal(saveOver(other), 1);
    for (const [i, other] of others.entries())
      assert.deepEqual(readFileSync(path(`p.${i + 1}.coz`)), Buffer.from(other));
  });

  it('leaves a profile alone when the run has no experiments', () => {
    const earlier = runOf('b');
    saveOver(earlier, { isEmpty: true });
    assert.deepEqual(
      [readdirSync(path()), readFileSync(path('p.coz'), 'utf8')],
      [['p.coz'], earlier],
    );
  });

  (process.platform === 'win32' ? it.skip : it)('refuses junk that is too large to read', () => {
    writeFileSync(path('p.coz'), 'junk');
    truncateSync(path('p.coz'), 2 ** 32);
    assert.throws(() => checkProfilePath(path('p.coz')), /is not a Coz profile/);
  });
});

describe("a run's fingerprint", () => {
  const path = scratchFolder();
  function fingerprint({ word = 'x', input = '1', source = '1', node = 'v1', savedAt = 1 } = {}) {
    writeFileSync(path('input'), input);
    writeFileSync(path('app.js'), source);
    utimesSync(path('app.js'), savedAt, savedAt);
    return beginFingerprint([word, `--in=${path('input')}`])([{ node, sources: [path('app.js')] }]);
  }
  afterEach(() => delete process.env.FORKMARK_TEST_SIZE);

  it('follows the command, the files that it names, the code, Node and the environment', () => {
    assert.equal(fingerprint({ savedAt: 2 }), fingerprint());
    const all = [{}, { word: 'y' }, { input: '2' }, { source: '2' }, { node: 'v2' }].map(
      fingerprint,
    );
    process.env.FORKMARK_TEST_SIZE = '1';
    assert.equal(new Set([...all, fingerprint()]).size, 6);
  });

  it('matches no other if the code is unknown, or was saved during the run', () => {
    const savedAt = Date.now() / 1000 + 3600;
    assert.notEqual(fingerprint({ savedAt }), fingerprint({ savedAt }));
    for (const code of [[], [{ node: 'v1', sources: null }]])
      assert.notEqual(beginFingerprint([])(code), beginFingerprint([])(code));
  });
});
