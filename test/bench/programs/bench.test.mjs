import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { readResults, summariseResults } from 'forkmark';
import { CHURNED, isRunning, programSandbox, until } from './support.mjs';

const hashOf = (text) => createHash('sha256').update(text).digest('hex').slice(0, 16);

describe('forkmark bench on a program', () => {
  const { path, client, forkmark, leftovers, startWaiting } = programSandbox();
  const TWICE = 'bench --collectors boehm --trials 2 --json r.json';
  const results = () => readResults(path('r.json'));

  it('compares the three collectors in turns, in files that report opens', () => {
    const outputs = '--json r.json --html r.html --csv r.csv --trace t.json';
    const run = forkmark(`bench --trials 2 --details ${outputs} -- CLIENT churn collect`, [
      '<b> x',
    ]);
    assert.equal(run.status, 0, run.stdout + run.stderr);
    assert.match(
      run.stdout,
      /collector +longest pause +longest explicit pause +time +CPU +peak memory\n/,
    );
    assert.match(
      run.stdout,
      /^Ratios are to boehm.*\n\ncollector +pause .* time +CPU +memory\nboehm .*\nstw .*\nfork [\s\S]*all faults/m,
    );
    assert.doesNotMatch(run.stdout, /throughput|operation|NaN/);

    const { trials, command } = results();
    assert.equal(trials.map(({ label }) => label).join(), 'boehm,stw,fork,stw,fork,boehm');
    for (const { checksum } of trials) assert.equal(checksum, hashOf(`${CHURNED}<b> x\n`));
    for (const { busyShare } of trials) assert.ok(busyShare !== null && busyShare <= 1);
    assert.ok(command.endsWith(`--trials 2 -- ${client()} churn collect '<b> x'`));
    assert.equal(forkmark('report r.json --details').stdout, run.stdout);

    const page = readFileSync(path('r.html'), 'utf8');
    assert.match(page, /Pauses over time/);
    assert.doesNotMatch(page, /<b> x|Latency and utilisation/);
    assert.match(readFileSync(path('r.csv'), 'utf8'), /,longestExplicitPauseMs,/);
    const { traceEvents } = JSON.parse(readFileSync(path('t.json'), 'utf8'));
    const begun = traceEvents.filter(({ name, ph }) => name === 'cycle' && ph === 'b');
    assert.equal(begun.length, trials.flatMap(({ cycles }) => cycles).length);
    assert.deepEqual(leftovers(), []);
  });

  const seen = () => readFileSync(path('seen'), 'utf8').trim().split('\n');

  it('runs boehm:incremental, and a collector against itself', () => {
    const collectors = 'boehm:incremental,boehm,fork,fork';
    const run = forkmark(
      `bench --collectors ${collectors} --trials 1 --json r.json -- CLIENT settings churn`,
    );
    assert.equal(run.status, 0, run.stdout + run.stderr);
    const { trials } = results();
    assert.equal(trials.map(({ label }) => label).join(), `${collectors}#2`);
    assert.deepEqual(seen(), ['- - 1', '- - -', '- - -', '- - -']);
    assert.deepEqual(
      trials.map(({ cycles }) => cycles.some((cycle) => cycle.incremental)),
      [true, false, false, false],
    );
    assert.match(run.stdout, /Ratios are to boehm[;.][\s\S]*A pause is not a latency/);
  });

  it('sweeps variables and mark threads', () => {
    const sweep = '--env GC_INITIAL_HEAP_SIZE=1M,8M, --mark-threads 1,2';
    const run = forkmark(
      `bench --collectors fork --trials 1 ${sweep} --json r.json -- CLIENT settings`,
      [],
      { env: { GC_INITIAL_HEAP_SIZE: '2M' } },
    );
    assert.equal(run.status, 0, run.stdout + run.stderr);
    const expected = ['1M 1', '1M 2', '8M 1', '8M 2', '- 1', '- 2'];
    assert.deepEqual(
      seen(),
      expected.map((pair) => `${pair} -`),
    );
    assert.deepEqual(
      results().trials.map((t) => `${t.environment.GC_INITIAL_HEAP_SIZE ?? '-'} ${t.markThreads}`),
      expected,
    );
    assert.match(run.stdout, /^GC_INITIAL_HEAP_SIZE=8M, GC_MARKERS=2:$/m);
    const { stdout } = forkmark('report r.json --details');
    assert.match(stdout, /Along GC_INITIAL_HEAP_SIZE[\s\S]*Along GC_MARKERS/);
    assert.match(results().command, /--env GC_INITIAL_HEAP_SIZE=1M,8M, --env GC_MARKERS=1,2 /);
  });

  it('keeps apart runs that inherited other settings, and records no secret', () => {
    for (const size of ['1M', '8M']) {
      const env = { GC_INITIAL_HEAP_SIZE: size, GC_API_KEY: 'hunter2' };
      forkmark(`bench --collectors fork --trials 1 --json ${size}.json -- CLIENT`, [], { env });
    }
    const { stdout } = forkmark('report 1M.json 8M.json --json r.json');
    assert.match(stdout, /GC_INITIAL_HEAP_SIZE=1M[\s\S]*GC_INITIAL_HEAP_SIZE=8M/);
    assert.equal(summariseResults(results()).length, 2);
    assert.match(results().trials[0].environment.GC_API_KEY, /^sha256:\w{8}$/);
  });

  it('fails when the output differs', () => {
    const run = forkmark(`${TWICE} -- CLIENT pid`);
    assert.equal(run.status, 1);
    assert.match(run.stdout, /Failed: .*The output differs from that of boehm, trial 1/);
    assert.equal(forkmark('report r.json').status, 1);
  });

  it('gives every trial the whole of an input file, and warns of a pipe', () => {
    writeFileSync(path('input'), 'fed\n');
    const input = openSync(path('input'));
    forkmark(`${TWICE} -- CLIENT echo`, [], { stdio: [input, 'ignore', 'ignore'] });
    closeSync(input);
    assert.deepEqual(
      results().trials.map(({ checksum }) => checksum),
      [hashOf('fed\n'), hashOf('fed\n')],
    );
    const piped = forkmark(`${TWICE} -- CLIENT echo`, [], { through: ': | "$@"' });
    assert.match(piped.stdout, /Warning: A pipe cannot be read by every trial/);
    const named = forkmark(`${TWICE} -- CLIENT /dev/fd/3`, [], { through: ': | "$@" 3<&0 <input' });
    assert.match(named.stdout, /Warning: \/dev\/fd\/3 is a pipe/);
  });

  it('reports a program that fails, in its own words', () => {
    const run = forkmark(`${TWICE} -- CLIENT fail`);
    assert.equal(run.status, 1);
    assert.match(run.stdout, /Failed: 2 trials of boehm .*status 3\. Its last words: out of luck/);
  });

  it('fails a trial that outlasts --timeout', () => {
    assert.equal(forkmark(`${TWICE} --timeout 0.2 -- CLIENT wait`).status, 1);
    assert.deepEqual(
      results().failures.map(({ code }) => code),
      ['ERR_TRIAL_HUNG', 'ERR_TRIAL_HUNG'],
    );
  });

  for (const signal of ['SIGINT', 'SIGKILL']) {
    it(`leaves no process or file after ${signal}`, async () => {
      const wrapped = ['sh', '-c', '"$0" wait; true', client()];
      const { launcher, ended, pid } = await startWaiting(`${TWICE} --`, wrapped);
      // The program's guard starts a moment after the program, and its folder's before.
      const children = `/proc/${launcher.pid}/task/${launcher.pid}/children`;
      await until(() => readFileSync(children, 'utf8').trim().split(' ').length >= 3);
      launcher.kill(signal);
      assert.deepEqual(await ended, signal === 'SIGINT' ? [130, null] : [null, signal]);
      await until(() => !isRunning(pid) && leftovers().length === 0);
    });
  }

  it('names the mistake in a wrong call', () => {
    for (const [words, status, message] of [
      ['bench -- true', 1, /'true' never loaded libgc\.so\.1/],
      ['bench -- ./absent', 2, /there is no such program/],
      ['bench tree', 2, /Put -- before a program/],
      ['bench --heap-factor 2 -- CLIENT', 2, /--heap-factor applies to a workload/],
      ['bench --env GC_INITIAL_HEAP_SIZE=64MiB -- CLIENT', 2, /such as 64M, not '64MiB'/],
      ['bench --env FORKMARK_COLLECTOR=stw -- CLIENT', 2, /Use --collectors/],
      ['bench --env GC_MARKERS=1 --mark-threads 2 -- CLIENT', 2, /not both/],
      ['bench --collectors remap -- CLIENT', 2, /Choose from: boehm, stw, fork/],
    ]) {
      const run = forkmark(words);
      assert.equal(run.status, status, words);
      assert.match(run.stderr, message);
    }
  });
});
