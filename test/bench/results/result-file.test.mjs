import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import {
  compareWithBaseline,
  formatCsv,
  formatHtml,
  formatResults,
  mergeResults,
  readResults,
  summariseResults,
  writeResults,
} from 'forkmark';
import { resultsOf, scratchFolder, trial } from '../../support/results.mjs';

describe('result files', () => {
  const path = scratchFolder();
  const read = (content) => {
    writeFileSync(path('r.json'), content);
    return readResults(path('r.json'));
  };
  const cycles = [{ captureMs: 1, markMs: 2, longestPauseMs: 3, fallback: null }];
  const least = JSON.stringify({
    format: 1,
    machine: {},
    trials: [trial('stw', { cycles }), trial('fork')],
  });

  const [first, second] = ['first-format', 'second-method'].map((name) =>
    readResults(fileURLToPath(new URL(`fixtures/${name}.json`, import.meta.url))),
  );

  it('shows what each version wrote, and a file with only the required fields', () => {
    for (const results of [first, second, mergeResults([first, second]), read(least)]) {
      for (const format of [formatResults, formatCsv, formatHtml]) {
        const text = format(results).split('<script>')[0];
        assert.match(text, /stw[\s\S]*fork/);
        assert.doesNotMatch(text, /NaN|undefined|Infinity/);
      }
    }
  });

  it('neither pools nor compares a figure whose meaning has changed', () => {
    const later = {
      ...first,
      trials: first.trials.map((t) => ({ ...t, method: 2, peakMemoryBytes: 9e9, opsPerSecond: 1 })),
    };
    const merged = mergeResults([first, later]);
    assert.deepEqual(
      summariseResults(merged).map(({ title }) => title.split(', ').at(-1)),
      ['earlier method', 'current method'],
    );
    assert.match(formatResults(merged), /^earlier method:[\s\S]*Warning: Some trials are of an/m);
    const { regressions, warnings } = compareWithBaseline(later, first);
    assert.deepEqual(
      regressions.map(({ metric }) => metric),
      ['opsPerSecond', 'opsPerSecond'],
    );
    assert.match(warnings.join(), /earlier method.*not compared/);
  });

  it('reads what Windows tools make of a file', () => {
    assert.deepEqual(read(`\ufeff${least}`), read(least));
    assert.deepEqual(read(Buffer.from(`\ufeff${least}\r\n`, 'utf16le')), read(least));
  });

  it('writes any text so that it reads back, and keeps fields it does not know', () => {
    const results = resultsOf([trial('stw', { workload: 'a {\n  b [\n ]"', later: [[1], {}] })]);
    writeResults(path('r.json'), results);
    assert.deepEqual(readResults(path('r.json')), results);
  });

  it('loads its schema library only to read one', () => {
    writeFileSync(path('r.json'), least);
    const script = `const { readResults } = require('forkmark');
      const loaded = () => Object.keys(require.cache).some((file) => file.includes('superstruct'));
      console.log(loaded(), readResults(process.argv[1]) && loaded());`;
    const cwd = fileURLToPath(new URL('../../..', import.meta.url));
    const env = { ...process.env, FORCE_COLOR: '0' };
    const printed = execFileSync(process.execPath, ['-e', script, path('r.json')], { cwd, env });
    assert.equal(printed.toString().trim(), 'false true');
  });

  for (const [content, message] of [
    [least.replace('"cycles":[]', '"cycles":{}'), /trials\[1\]\.cycles must be a list, not {}/],
    [least.replace('"maxMs":20', '"maxMs":1e999'), /maxMs must be a number, not Infinity/],
    ['{"format":1,"machine":{},"trials":[null]}', /trials\[0\] must be an object, not null/],
    ['', /r\.json: it is empty/],
    [least.slice(0, 99), /it is not JSON/],
    ['null', /no "format" field/],
    ['{"format":2}', /has format 2, and this version of forkmark reads format 1/],
    ['{"format":1,"machine":{}}', /trials is missing/],
    [
      least.replace('"maxMs":20', '"maxMs":"20"'),
      /trials\[0\]\.latency\.maxMs must be a number, not '20'/,
    ],
  ]) {
    it(`refuses a file with ${message}`, () => {
      assert.throws(() => read(content), { code: 'ERR_RESULT_FILE', message });
    });
  }
});

describe('mergeResults', () => {
  const shard = (index, changes, trialChanges) =>
    resultsOf([trial('stw', { round: index, operations: 9, ...trialChanges })], {
      shards: [{ index, count: 2 }],
      ...changes,
    });

  it('joins shards, and counts a file that comes twice once', () => {
    const { trials, warnings, failures } = mergeResults([shard(1), shard(2), shard(1)]);
    assert.deepEqual([trials.map(({ round }) => round), warnings, failures], [[1, 2], [], []]);
  });

  it('counts a shard once beside a merge that already holds it', () => {
    assert.equal(mergeResults([mergeResults([shard(1), shard(2)]), shard(1)]).trials.length, 2);
  });

  it('warns of a missing shard until it has come', () => {
    const half = mergeResults([shard(2)]);
    assert.match(formatResults(half), /of 2 shards, these results hold only 2/);
    assert.doesNotMatch(formatResults(mergeResults([half, shard(1)])), /Warning/);
  });

  it('pools a replay from before it had parameters with one at their defaults', () => {
    const replay = (index, parameters) =>
      shard(index, {}, { workload: 'app.heapsnapshot', parameters });
    const parts = [
      replay(1),
      replay(2, { writes: 1, locality: 0 }),
      replay(2, { writes: 2, locality: 0 }),
    ];
    const counts = summariseResults(mergeResults(parts)).map((s) => s.contestants[0].trials.length);
    assert.deepEqual(counts, [2, 1]);
  });

  it('names what differs between machines', () => {
    const on = (index, cpu, memoryBytes) =>
      shard(index, { machine: { cpu, cores: 2, memoryBytes } });
    assert.match(
      mergeResults([on(1, 'A', 1000), on(2, 'B', 1001)]).warnings[0],
      /: cpu \(A and B\)\.$/,
    );
  });

  it('finds checksums that differ between files, but only for the same work', () => {
    const failures = (changes) => mergeResults([shard(1), shard(2, {}, changes)]).failures.length;
    assert.deepEqual([failures({ checksum: 8 }), failures({ checksum: 8, seed: 2 })], [1, 0]);
  });
});
