import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { readResults } from 'forkmark';
import { readUrl } from '../../../dist/bench/runner/program-grid.js';
import { isRunning, MAIN, programSandbox, until } from './support.mjs';

async function listen() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return server;
}

describe('forkmark bench on a server', () => {
  const { path, client, forkmark, leftovers } = programSandbox();
  const server = () => `${client()}-server`;
  before(() => {
    execFileSync('cc', [
      fileURLToPath(new URL('server.c', import.meta.url)),
      '-o',
      server(),
      '-lgc',
    ]);
  });
  let port;
  beforeEach(async () => {
    const holder = await listen();
    port = String(holder.address().port);
    await once(holder.close(), 'close');
  });
  const url = () => `http://127.0.0.1:${port}/`;
  const pids = () =>
    existsSync(path('pids')) ? (readFileSync(path('pids'), 'utf8').match(/\d+/g) ?? []) : [];

  async function bench(flags, command) {
    const run = forkmark('bench --trials 1 --json r.json', [...flags, '--', ...command]);
    await until(() => !pids().some(isRunning) && leftovers().length === 0);
    return { ...run, ...readResults(path('r.json')) };
  }
  const byUrl = (flags, mode) =>
    bench([...flags.split(' '), '--url', url()], [server(), port, mode]);
  const byLoad = (load, mode) =>
    bench(['--collectors', 'fork', '--load', load], [server(), port, mode]);

  it("leads with the clients' latency, at a share of what boehm sustains", async () => {
    const run = await byUrl('--rate 5% --duration 0.5s --html r.html --csv r.csv', 'late');
    assert.equal(run.status, 0, run.stdout + run.stderr);
    assert.match(run.stdout, /^collector +worst latency +p99 .* CPU +memory\n[\s\S]*^fork /m);
    assert.doesNotMatch(run.stdout, /not a latency|NaN/);
    assert.equal(pids().length, 4);
    const [{ rate }] = run.trials.map(({ underLoad }) => underLoad);
    for (const { underLoad, cycles } of run.trials) {
      assert.deepEqual(
        [underLoad.rate, underLoad.operations, underLoad.cycles],
        [rate, Math.ceil(rate / 2), cycles.length],
      );
    }
    assert.equal(forkmark('report r.json').stdout, run.stdout);
    assert.match(readFileSync(path('r.html'), 'utf8'), /What the clients saw/);
    assert.match(readFileSync(path('r.csv'), 'utf8'), /,underLoad\.p99Ms/);
  });

  it('charges a stall to every request that fell due during it', async () => {
    const { trials, stdout } = await byUrl(
      '--collectors stw --rate 100 --operations 200 --connections 1',
      'stall',
    );
    assert.equal(trials.length, 1, stdout);
    const { latency, lateOperations, operations } = trials[0].underLoad;
    assert.equal(operations, 200);
    // A client that timed from sending would see one slow request, not the 29 queued behind it.
    assert.ok(latency.maxMs >= 300 && latency.p99Ms >= 270 && lateOperations >= 28, stdout);
  });

  it('does not take a stall near the end for overload', async () => {
    const { trials, stdout } = await byUrl('--collectors stw --rate 100 --operations 18', 'stall');
    assert.ok(trials[0]?.underLoad.latency.maxMs >= 300, stdout);
  });

  for (const [mode, flags, code, message] of [
    ['broken', '', 'ERR_SERVER_START', /did not start: it exited with status 3\. .*no database/],
    ['deaf', ' --timeout 0.5', 'ERR_SERVER_START', /did not answer at http.* within 500 ms/],
    ['errors', '', 'ERR_SERVER_ANSWER', /answered with 500 'Oops'/],
    ['crash', '', 'ERR_TRIAL_CRASHED', /Under load, the server exited with status 7/],
    ['slow', '', 'ERR_SERVER_OVERLOADED', /server cannot keep up with 200 ops\/s/],
  ]) {
    it(`fails a server that is ${mode} with ${code}`, async () => {
      const run = await byUrl(`--collectors fork --rate 200 --operations 60${flags}`, mode);
      assert.deepEqual(
        [run.status, run.trials, run.failures.map((each) => each.code)],
        [1, [], [code]],
      );
      assert.match(run.stdout, message);
    });
  }

  it('kills a server that ignores SIGTERM, even behind a shell that does not', async () => {
    const wrapped = ['sh', '-c', '"$@"; true', 'sh', server(), port, 'stubborn'];
    const run = await bench(
      `--collectors fork --rate 100 --operations 5 --url ${url()}`.split(' '),
      wrapped,
    );
    assert.deepEqual(
      run.failures.map(({ code }) => code),
      ['ERR_SERVER_STOP'],
    );
    assert.match(run.stdout, /still running .* after SIGTERM/);
  });

  it('will not measure another server that holds the port', async () => {
    const other = await listen();
    port = String(other.address().port);
    const run = await byUrl('--collectors fork --rate 100', 'plain').finally(() => other.close());
    assert.match(run.failures[0].message, /already listens/);
    assert.deepEqual(pids(), []);
  });

  const FIGURES = {
    rate: 50,
    operations: 9,
    lateOperations: 1,
    latency: { p50Ms: 1, p99Ms: 2, p999Ms: 3, maxMs: 4 },
  };

  it('runs a --load once the server listens, and takes its last line', async () => {
    writeFileSync(
      path('load.cjs'),
      `require('http').get('${url()}', (answer) => answer.resume().on('end', () => {
        process.stdout.write('warming up\\r\\n${JSON.stringify(FIGURES)}\\r\\n\\n');
      }));`,
    );
    const { trials, stdout } = await byLoad(`'${process.execPath}' load.cjs`, 'late');
    assert.equal(trials.length, 1, stdout);
    const {
      rate,
      operations,
      lateOperations,
      latency: { percentiles: _, ...latency },
    } = trials[0].underLoad;
    assert.deepEqual({ rate, operations, lateOperations, latency }, FIGURES);
  });

  for (const [load, message] of [
    [
      'sleep 60 & echo $! >> pids; echo refused >&2; exit 2',
      /load exited with status 2\. .*refused/,
    ],
    ['echo done', /last line must be JSON .* but it is 'done'/],
    [`echo '${JSON.stringify({ ...FIGURES, latency: {} })}'`, /latency\.p50Ms is missing/],
  ]) {
    it(`fails a --load with ${message}`, async () => {
      const { status, failures } = await byLoad(load, 'plain');
      assert.deepEqual([status, failures[0].code], [1, 'ERR_LOAD_FAILED']);
      assert.match(failures[0].message, message);
    });
  }

  it('ends the server and the load on Ctrl-C', async () => {
    const args = [
      'bench',
      '--load',
      'echo $$ >> pids; exec sleep 60',
      '--',
      server(),
      port,
      'plain',
    ];
    const launcher = spawn(process.execPath, [MAIN, ...args], { cwd: path(), stdio: 'ignore' });
    const ended = once(launcher, 'exit');
    await until(() => pids().length === 2).finally(() => launcher.kill('SIGINT'));
    assert.deepEqual(await ended, [130, null]);
    await until(() => !pids().some(isRunning));
  });

  it('names the mistake in a wrong call', () => {
    for (const [words, message] of [
      [`--url ${url()}`, /--url applies to a program/],
      ['--rate 5 -- CLIENT', /Give a --url/],
      ['--load true --rate 5 -- CLIENT', /the command decides/],
      [`--url ${url()} --rate max -- CLIENT`, /needs a schedule/],
      [`--url ${url()} --duration 2h -- CLIENT`, /from 0\.1 to 3,600 seconds/],
    ]) {
      const run = forkmark(`bench ${words}`);
      assert.equal(run.status, 2, words);
      assert.match(run.stderr, message);
    }
  });

  it('reads only addresses of plain HTTP on this machine', () => {
    assert.equal(readUrl('localhost:8080').href, 'http://localhost:8080/');
    assert.throws(() => readUrl('https://127.0.0.1/'), /Other protocols need --load/);
    assert.throws(() => readUrl('http://127.0.0.1.invalid/'), /must name 127\.0\.0\.1/);
  });
});
