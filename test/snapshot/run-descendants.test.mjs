import assert from 'node:assert/strict';
import { canCloneRuntime, clonesOf, hasEnded, programsPerTest, until } from './support.mjs';

/** Starts a child, a detached child and a daemon whose parent has gone, and prints their ids. */
const SPAWNER = `async function spawner() {
  const { execFileSync, spawn } = require('child_process');
  const sleep = (detached) => spawn('sleep', ['60'], { detached, stdio: 'ignore' }).pid;
  const daemon = execFileSync('sh', ['-c', 'setsid sleep 60 >/dev/null 2>&1 & echo $!']);
  require('fs').writeSync(1, ['ids', process.pid, sleep(false), sleep(true), daemon].join(' '));
  await new Promise((resolve) => setTimeout(resolve, 60_000));
}`;
const STAY = 'setInterval(() => {}, 1000);';

(canCloneRuntime ? describe : describe.skip)('what a run has spawned', () => {
  const program = programsPerTest();
  const aborted = (body) => `${STAY} const stop = new AbortController();
    process.on('SIGUSR2', () => stop.abort());
    snapshot.run(${body}, { signal: stop.signal }).catch(() => {});`;
  const inWorker = `${STAY} const source = spawner + "; require('forkmark').snapshot.run(spawner)";
    const worker = new (require('worker_threads').Worker)(source, { eval: true });
    process.on('SIGUSR2', () => worker.terminate());`;

  for (const [when, source, end] of [
    ['at an abort', aborted('spawner'), (parent) => parent.kill('SIGUSR2')],
    [
      'at an abort of an outer run',
      aborted('() => snapshot.run(spawner)'),
      (p) => p.kill('SIGUSR2'),
    ],
    ['at Ctrl-C', 'snapshot.run(spawner)', (parent) => process.kill(-parent.pid, 'SIGINT')],
    ['when the parent is killed', 'snapshot.run(spawner)', (parent) => parent.kill('SIGKILL')],
    ['when the clone is killed', aborted('spawner'), (_, clone) => process.kill(clone, 'SIGKILL')],
    ['when its Worker ends', inWorker, (parent) => parent.kill('SIGUSR2')],
  ]) {
    it(`ends ${when}`, async () => {
      const { child, says } = program(`${SPAWNER}\n${source}`, { detached: true });
      const ids = (await says(/ids (.*)\n/))[1].split(' ').map(Number);
      assert.deepEqual(ids.map(hasEnded), [false, false, false, false]);
      end(child, ids[0]);
      await until('the end of each', () => ids.every(hasEnded));
    });
  }

  it("does not end with another run, and nor does the parent's own child", async () => {
    const { child, says } = program(`${SPAWNER}
      const own = require('child_process').spawn('cat', { stdio: ['pipe', 'ignore', 'ignore'] });
      snapshot.run(spawner);
      process.stdin.once('data', () => snapshot.run(() => {}).then(() => console.log('own', own.pid)));`);
    const ids = (await says(/ids (.*)\n/))[1].split(' ').map(Number);
    child.stdin.write('go');
    ids.push(Number((await says(/own (\d+)\n/))[1]));
    assert.deepEqual(ids.filter(hasEnded), []);
  });

  it('leaves no clone and no socket when a Worker ends around a fork', async () => {
    const { child, says } = program(`${STAY}
      const { readdirSync, readlinkSync } = require('fs');
      const { Worker } = require('worker_threads');
      const isSocket = (fd) => { try { return /^socket/.test(readlinkSync('/proc/self/fd/' + fd)); } catch {} };
      const sockets = () => readdirSync('/proc/self/fd').filter(isSocket).length;
      const source = \`const { run } = require('forkmark').snapshot;
        run(() => {}).then(async () => {
          require('worker_threads').parentPort.postMessage(0);
          for (;;) await Promise.all([1, 2, 3].map(() => run(() => {})));
        });\`;
      (async () => {
        const before = sockets();
        for (let ms = 0; ms < 12; ms += 2) {
          const worker = new Worker(source, { eval: true });
          await require('events').once(worker, 'message');
          await require('timers/promises').setTimeout(ms);
          await worker.terminate();
        }
        console.log('sockets', sockets() - before);
      })();`);
    assert.equal((await says(/sockets (.*)\n/))[1], '0');
    assert.deepEqual(clonesOf(child.pid), []);
  });
});
