// Harness: one-build
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { readResults, writeResults } from 'forkmark';
import { TROUBLE } from '../bench/runner/fixtures/troubled.mjs';
import { resultsOf, scratchFolder, trial, trialsWith } from '../support/results.mjs';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const TROUBLED = fileURLToPath(new URL('../bench/runner/fixtures/troubled.mjs', import.meta.url));

describe('forkmark bench and report', function () {
  this.timeout(180_000);
  const path = scratchFolder();
  const forkmark = (words, ...more) =>
    spawnSync(process.execPath, [MAIN, ...words.split(' '), ...more], {
      cwd: path(),
      encoding: 'utf8',
    });

  it('runs shards, and merges them into tables, CSV and a page', () => {
    for (const i of [1, 2]) {
      const run = forkmark(
        `bench --live 1 MB --collectors STW, v8 --trials 2 --shard ${i}/2 --json out/${i}.json`,
      );
      assert.equal(run.status, 0, run.stderr);
      assert.match(
        run.stderr,
        new RegExp(`^Timing stw .*\n1/2 stw, trial ${i}: tree, 1 MiB live, 2.5× heap\n`),
      );
      assert.match(
        run.stdout,
        /^collector +pause +latency under load +throughput +CPU +memory\nstw .*\nv8 .*\n\nVerdict: /m,
      );
    }
    const merged = forkmark(
      'report out/1.json out/2.json --csv - --html r.html --json all.json --details',
    );
    assert.equal(merged.status, 0, merged.stderr);
    assert.match(merged.stderr, /2 trials of [\d,]+ operations[\s\S]*95% confidence intervals/);
    assert.equal(merged.stdout.trim().split('\r\n').length, 5);
    assert.match(readFileSync(path('r.html'), 'utf8'), /^<!doctype html>/);
    assert.equal(new Set(readResults(path('all.json')).trials.map((t) => t.checksum)).size, 1);
  });

  it('exits 1 for a failed trial, after showing the others', () => {
    const words = `bench --collectors stw --trials 1 --param trouble=0 --param trouble=${TROUBLE.throws} --workload`;
    const { status, stdout } = forkmark(words, TROUBLED);
    assert.equal(status, 1);
    assert.match(
      stdout,
      /troubled\.mjs, trouble 0, 256 KiB live[\s\S]*Failed: 1 trial of stw .*no more cheese/,
    );
  });

  it('keeps what had finished when Ctrl-C comes', async function () {
    if (process.platform === 'win32') this.skip();
    const words = `bench --collectors stw --trials 1 --rate max --json a.json --param trouble=0,${TROUBLE.hangs} --workload`;
    // In a process group of its own, which gets the signal as it would from a terminal.
    const child = spawn(process.execPath, [MAIN, ...words.split(' '), TROUBLED], {
      cwd: path(),
      detached: true,
    });
    const output = child.stdout.toArray();
    child.stderr.on('data', (text) => text.includes('2/2') && process.kill(-child.pid, 'SIGINT'));
    assert.deepEqual(await once(child, 'close'), [130, null]);
    assert.match((await output).join(''), /Verdict[\s\S]*the run did not finish/);
    const { trials, failures, complete } = readResults(path('a.json'));
    assert.deepEqual([trials.length, failures, complete], [1, [], false]);
    assert.throws(() => process.kill(-child.pid, 0), { code: 'ESRCH' });
  });

  it('takes a hung trial with it when it is killed', async function () {
    if (process.platform === 'win32') this.skip();
    const source = `import { writeSync } from 'node:fs';
      export default { setup() {
        writeSync(1, 'asleep');
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30_000);
        writeSync(1, 'outlived');
      } };`;
    writeFileSync(path('hangs.mjs'), source);
    const words = 'bench --live 1m --collectors stw --timeout 100 --workload hangs.mjs';
    const child = spawn(process.execPath, [MAIN, ...words.split(' ')], { cwd: path() });
    let output = '';
    child.stderr.on('data', (text) => {
      output += text;
      if (output.includes('asleep')) child.kill('SIGKILL');
    });
    // The trial prints to this pipe too, which therefore stays open for as long as it lives.
    await once(child, 'close');
    assert.match(output, /asleep$/);
  });

  it('exits 1 on a regression, or when the baseline has nothing to compare', () => {
    writeResults(path('fast.json'), resultsOf(trialsWith('stw', 'opsPerSecond', [199, 200, 201])));
    writeResults(path('slow.json'), resultsOf(trialsWith('stw', 'opsPerSecond', [99, 100, 101])));
    writeResults(path('other.json'), resultsOf([trial('fork')]));
    const worse = forkmark('report slow.json --baseline fast.json');
    assert.match(worse.stdout, /Regression: stw's throughput went from 200 ops\/s to 100 ops\/s/);
    const better = forkmark('report fast.json --baseline slow.json');
    const unrelated = forkmark('report fast.json --baseline other.json');
    assert.deepEqual([worse.status, better.status, unrelated.status], [1, 0, 1]);
  });

  for (const [words, status, message] of [
    ['bench --collectors frok', 2, /Did you mean 'fork'/],
    ['bench --param writes', 2, /takes NAME=VALUES/],
    ['bench --json a.json --baseline a.json', 2, /--json would overwrite a\.json/],
    ['bench --json - --csv -', 2, /--csv would share standard output/],
    ['bench --collectors stw,./v.mjs:split --json v.mjs', 2, /--json would overwrite v\.mjs/],
    ['bench --layout spilt', 2, /Did you mean 'split'/],
    ['bench --policy proportional', 2, /such as proportional:2/],
    ['bench --trace -', 2, /--trace needs a file/],
    ['bench --live 1m,4g --heap-factor 1.5', 2, /tree, 4 GiB live.* at most 4 GiB of objects/],
    ['bench --baseline absent.json', 1, /Cannot read results from absent\.json/],
    ['report a.json --html a.json', 2, /--html would overwrite a\.json/],
  ]) {
    it(`exits ${status} at once for ${words}`, () => {
      const run = forkmark(words);
      assert.deepEqual([run.status, run.stdout], [status, '']);
      assert.match(run.stderr, message);
    });
  }
});
