// Harness: mostly-asleep
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { snapshot } from 'forkmark';
import { canCloneRuntime, folderPerTest, outputsPerTest } from './support.mjs';

const { run } = snapshot;
const late = () => assert.fail('late');

/** One function of two million `nop`s, which V8 checks on another thread. */
function slowModule() {
  const size = (n) =>
    Buffer.from([0, 7, 14, 21].map((by) => ((n >> by) & 127) | (by < 21 ? 128 : 0)));
  const hex = (text) => Buffer.from(text, 'hex');
  const body = Buffer.concat([hex('00'), Buffer.alloc(2e6, 1), hex('0b')]);
  const head = hex('0061736d01000000010401600000030201000a');
  return Buffer.concat([head, size(body.length + 5), hex('01'), size(body.length), body]);
}

/** Its answers take longer than the wait for a peer that owes none. */
async function withSlowServer(use) {
  const server = createServer((_request, response) => setTimeout(() => response.end(), 1200));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    await use(`http://127.0.0.1:${server.address().port}/`);
  } finally {
    server.close().closeAllConnections();
  }
}

(canCloneRuntime ? describe : describe.skip)(
  'work that the function of snapshot.run has not awaited',
  () => {
    const folder = folderPerTest();
    const outputOf = outputsPerTest();

    for (const [what, start, message] of [
      ['a timer', () => setTimeout(assert.fail, 30, 'late'), /late/],
      ['an interval', () => setInterval(assert.fail, 30, 'late'), /late/],
      ['an immediate', () => setImmediate(setImmediate, setImmediate, assert.fail, 'late'), /late/],
      ['a read', () => sleep(1).then(() => fs.promises.readFile(join(folder(), 'no'))), /ENOENT/],
      ['the thread pool', () => promisify(gunzip)('junk'), /header/],
      [
        'a closing port',
        () => new MessageChannel().port1.on('close', () => assert.fail('late')).close(),
        /late/,
      ],
      [
        'a message that a timer posts',
        () => {
          const { port1, port2 } = new MessageChannel();
          port1.on('message', assert.fail);
          setTimeout(() => port2.postMessage('late'), 2);
        },
        /late/,
      ],
      [
        'a long exchange of messages',
        () => {
          const { port1, port2 } = new MessageChannel();
          port1.on('message', (left) => (left ? port1.postMessage(left - 1) : assert.fail('late')));
          port2.on('message', (left) => port2.postMessage(left)).postMessage(50);
        },
        /late/,
      ],
      [
        'a compilation',
        () => WebAssembly.compile(slowModule()).then(() => assert.fail('late')),
        /late/,
      ],
      ['a child process', () => promisify(execFile)('false'), /failed/],
      ['a slow command', () => promisify(execFile)('sh', ['-c', 'sleep 1.2; false']), /failed/],
      ['a timer that is days off', () => setTimeout(late, 2 ** 31 - 1), /late/],
      [
        'a child that starts as the wait for children would end',
        () => sleep(1050).then(() => spawn('sleep', ['0.05']).on('exit', late)),
        /late/,
      ],
      [
        'a timer beside a child that is left running',
        () => spawn('sleep', ['60']) && setTimeout(setImmediate, 30_000, late),
        /late/,
      ],
      ['a slow interval', () => setInterval(late, 60_000), /late/],
      [
        'the last of many retries',
        async () => {
          for (let tries = 0; tries < 20; tries++)
            await sleep(5000).then(() => fs.promises.stat('.'));
          late();
        },
        /late/,
      ],
      [
        'a polling loop that meets its deadline',
        () => {
          const deadline = Date.now() + 50_000;
          setInterval(() => Date.now() > deadline && late(), 500);
        },
        /late/,
      ],
      [
        'a timer beside a loop',
        () => setInterval(() => {}, 5000) && setTimeout(late, 600_000),
        /late/,
      ],
      [
        'a timer beside a server',
        () => createServer().listen(0, '127.0.0.1') && setTimeout(late, 1e5),
        /late/,
      ],
      [
        'a child that a late timer starts',
        () => setTimeout(() => spawn('true').on('exit', late), 1e5),
        /late/,
      ],
    ]) {
      it(`rejects with an error from ${what} that the function did not await`, () =>
        assert.rejects(
          run(() => void start()),
          { message },
        ));
    }

    it('rejects with an error that follows a slow answer', () =>
      withSlowServer((url) =>
        Promise.all(
          [() => void fetch(url).then(late), () => void get(url, late)].map((ask) =>
            assert.rejects(run(ask), { message: 'late' }),
          ),
        ),
      ));

    it('returns the result as it was, with no warning, once the timers have fired', async () => {
      const output = await outputOf(`
      process.removeAllListeners('warning').on('warning', ({ message }) => console.log(message));
      const result = { step: 1 };
      snapshot.run(() => {
        setTimeout(() => result.step++, 20);
        setTimeout(() => console.log('second'), 700_000);
        setTimeout(() => console.log('first'), 600_000);
        return result;
      }).then(console.log);`);
      assert.equal(output, 'first\nsecond\n{ step: 1 }\n');
    });

    it('fires each timer at its own time, however many there are', async () => {
      const output = await outputOf(`
      const { setTimeout: sleep } = require('timers/promises');
      const job = async () => {
        const watchdog = setTimeout(() => console.log('too late'), 600_000);
        for (let step = 0; step < 100; step++) await sleep(5000);
        clearTimeout(watchdog);
        console.log('in time');
      };
      snapshot.run(() => void job());`);
      assert.equal(output, 'in time\n');
    });

    it('finds every clock moved on by the time that was skipped, and timed waits no longer', async () => {
      const clocks = () => [Date.now(), performance.now(), Number(process.hrtime.bigint()) / 1e6];
      const measure = async () => {
        const before = clocks();
        await sleep(3_600_000);
        const wait = Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
        throw [wait, ...clocks().map((now, at) => Math.round((now - before[at]) / 60_000))];
      };
      const thrown = await run(() => void measure()).catch((error) => error);
      assert.deepEqual(thrown, ['timed-out', 60, 60, 60]);
    });

    for (const [what, child] of [
      ['soon ends', "spawn('sleep', ['0.05']).on('exit', ended)"],
      ['keeps no loop alive', "spawn('sleep', ['0.05']).on('exit', ended).unref()"],
    ]) {
      it(`does not set off the time-out of a child that ${what}`, async () => {
        const output = await outputOf(`
        process.removeAllListeners('warning');
        snapshot.run(() => {
          setTimeout(() => {
            const timeOut = setTimeout(() => { throw new Error('too early'); }, 120_000);
            const ended = () => clearTimeout(timeOut);
            require('child_process').${child};
          }, 5000);
          return 'passed';
        }).then(console.log);`);
        assert.equal(output, 'passed\n');
      });
    }

    it('does not hurry the heartbeat of a child that is left running', async () => {
      const output = await outputOf(`
      process.removeAllListeners('warning');
      snapshot.run(() => {
        require('child_process').spawn('sleep', ['60']);
        setInterval(() => console.log('no answer'), 30_000);
      }).then(console.log);`);
      assert.equal(output, 'undefined\n');
    });

    it("does not wait for an idle port, or for a compilation of its parent's", async () => {
      const output = await outputOf(`
      process.removeAllListeners('warning').on('warning', ({ message }) => console.log(message));
      WebAssembly.compileStreaming(new Promise(() => {}));
      snapshot.run(() => void new MessageChannel().port1.on('message', () => {})).then(console.log);`);
      assert.equal(output, 'undefined\n');
    });

    for (const [what, start] of [
      ['an interval', 'setInterval(() => {}, 60_000)'],
      ['a loop of timers', '(function poll() { setTimeout(poll, 60_000); })()'],
      ['a connection or a child process', "require('child_process').exec('sleep 60')"],
      [
        'a connection or a child process',
        "require('child_process').spawn('sleep', ['60']).stdin.end(Buffer.alloc(1 << 22))",
      ],
    ]) {
      it(`tells of ${what} that it cut off: ${start}`, async () => {
        const output = await outputOf(`
        process.removeAllListeners('warning').on('warning', ({ message }) => console.log(message));
        snapshot.run(() => void ${start});`);
        assert.match(output, new RegExp(`^snapshot.run\\(\\) cut off ${what} that.*\\n$`));
      });
    }
  },
);
