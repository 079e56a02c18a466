import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { node, useSandbox } from '../sandbox.mjs';
import { foldedMs, profiling } from './programs.mjs';

const WITH_WORKER = (inMain, inWorker) => `
work();
if (isMainThread) {
  const worker = new Worker(__filename).on('message', () => { ${inMain} });
} else {
  parentPort.postMessage('ready');
  ${inWorker}
}`;
const WAITS = {
  busy: 'for (;;);',
  // The interrupt then comes from inside V8's engine for regular expressions.
  matching: "/(a+)+b/.test('a'.repeat(99));",
  asleep: 'sleeper(Infinity);',
  idle: 'setInterval(() => {}, 1e6);',
};

describe('a profiled program', () => {
  const sandbox = useSandbox();
  const assertProfiled = (...threads) => {
    for (const thread of threads) {
      assert.ok(foldedMs(sandbox, new RegExp(`${thread};.*;work `)) > 0, `${thread} is missing`);
    }
  };
  async function assertUnchanged(source, options) {
    const args = profiling(sandbox, source);
    const [profiled, plain] = await Promise.all([
      sandbox.forkmark([...args, '--out', 'a b'], options),
      sandbox.node(['app.cjs', '--out', 'a b'], options),
    ]);
    assert.deepEqual(profiled, plain);
    assertProfiled('main thread');
    return profiled;
  }

  it('keeps its arguments, input, output, status and NODE_OPTIONS, and leaves nothing', async () => {
    const { stdout, status } = await assertUnchanged(
      `work();
      console.log(process.argv.slice(2), process.title, require('node:fs').readFileSync(0, 'utf8'));
      console.error('to stderr');
      process.exitCode = 7;`,
      { input: 'typed', env: { NODE_OPTIONS: '--title=kept' } },
    );
    assert.deepEqual([stdout, status], ["[ '--out', 'a b' ] kept typed\n", 7]);
    assert.deepEqual(readdirSync(sandbox.path('.')).sort(), ['app.cjs', 'out.folded']);
  });

  it('may throw', async () => {
    const { stderr } = await assertUnchanged("work(); throw new Error('mine');");
    assert.match(stderr, /Error: mine/);
  });

  it('may call process.exit while a Worker is busy', async () => {
    await assertUnchanged(WITH_WORKER('process.exit(3);', WAITS.busy));
    assertProfiled('Worker 1');
  });

  it('may have a Worker that throws', async () => {
    await assertUnchanged(`
      work();
      if (isMainThread) new Worker(__filename).on('error', say);
      else throw new Error('mine');`);
    assertProfiled('Worker 1');
  });

  for (const [state, wait] of Object.entries(WAITS)) {
    it(`may terminate a Worker that is ${state}`, async () => {
      await assertUnchanged(WITH_WORKER('worker.terminate().then(say);', wait));
      assertProfiled('Worker 1');
    });
  }

  describe('and signals', () => {
    before(function () {
      if (process.platform === 'win32') this.skip();
    });
    async function started(args) {
      const run = sandbox.start(args);
      await run.printed('ready');
      return run;
    }

    for (const [state, wait] of Object.entries(WAITS)) {
      it(`dies of Ctrl-C while ${state}, and is profiled`, async () => {
        const run = await started(profiling(sandbox, WITH_WORKER(`say('ready'); ${wait}`, wait)));
        process.kill(-run.pid, 'SIGINT');
        const expected = { status: null, signal: 'SIGINT', stdout: 'ready\n', stderr: '' };
        assert.deepEqual(await run.ended, expected);
        assertProfiled('main thread', 'Worker 1');
      });
    }

    it('is profiled under a shell that Ctrl-C kills first', async () => {
      profiling(sandbox, "work(); say('ready'); for (;;);");
      const shell = ['sh', '-c', '"$0" app.cjs; true', node];
      const run = await started(['profile', '--out', 'out.folded', '--', ...shell]);
      process.kill(-run.pid, 'SIGINT');
      assert.equal((await run.ended).stderr, '');
      assertProfiled('main thread');
    });

    const LISTENER = `
      for (const name of ['HUP', 'INT', 'USR2']) process.on('SIG' + name, () => say(name));
      process.on('SIGTERM', () => process.exit(9));
      setInterval(() => {}, 1e6);
      say('ready');`;

    it('gets each signal once, sent to the group or to forkmark alone', async () => {
      const run = await started(profiling(sandbox, LISTENER));
      process.kill(-run.pid, 'SIGINT');
      await run.printed('INT');
      process.kill(run.pid, 'SIGUSR2');
      await run.printed('USR2');
      process.kill(run.pid, 'SIGTERM');
      const { status, stdout } = await run.ended;
      assert.deepEqual([status, stdout], [9, 'ready\nINT\nUSR2\n']);
    });

    for (const [target, sign] of Object.entries({ 'forkmark alone': 1, 'the group': -1 })) {
      it(`gets each signal once if Ctrl-C coincides with one to ${target}`, async () => {
        const run = await started(profiling(sandbox, LISTENER));
        // Stopped, forkmark finds both signals waiting, and takes the lower number first.
        process.kill(run.pid, 'SIGSTOP');
        process.kill(-run.pid, 'SIGINT');
        await run.printed('INT');
        process.kill(sign * run.pid, 'SIGHUP');
        process.kill(run.pid, 'SIGCONT');
        await run.printed('HUP');
        process.kill(run.pid, 'SIGUSR2');
        await run.printed('USR2');
        process.kill(run.pid, 'SIGTERM');
        assert.equal((await run.ended).stdout, 'ready\nINT\nHUP\nUSR2\n');
      });
    }

    it('may clean up and raise the signal again, and then does nothing more', async () => {
      const { signal } = await assertUnchanged(`
        work();
        process.once('SIGTERM', () => {
          say('cleaning');
          process.kill(process.pid, 'SIGTERM');
          say('too late');
        });
        setInterval(() => {}, 1e6);
        process.kill(process.pid, 'SIGTERM');`);
      assert.equal(signal, 'SIGTERM');
    });

    it('may be killed outright, which is explained', async () => {
      const args = profiling(sandbox, "process.kill(process.pid, 'SIGKILL');");
      const { signal, stderr } = await sandbox.forkmark(args);
      assert.equal(signal, 'SIGKILL');
      assert.match(stderr, /No samples from main thread of process \d+: it crashed, was killed/);
      assert.ok(!existsSync(sandbox.path('out.folded')));
    });

    it('does not outlive a forkmark that is killed outright', async () => {
      const source = "setTimeout(() => say('survived'), 30000); say('ready');";
      const run = await started(profiling(sandbox, source));
      process.kill(run.pid, 'SIGKILL');
      assert.equal((await run.ended).stdout, 'ready\n');
    });
  });
});
