import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { serialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { InvalidArgumentError, snapshot } from 'forkmark';
import { listen } from '../../dist/snapshot/run/channel.js';
import { armFault, cleanUpAfterEach } from '../support/heaps.mjs';
import { canCloneRuntime, clonesOf, folderPerTest, outputsPerTest, until } from './support.mjs';

const { run } = snapshot;
const thrownBy = (fn) => run(fn).then(assert.fail, (thrown) => thrown);

/** Exports a page of memory and `load(address)`. */
const LOADER = Buffer.from(
  '0061736d0100000001060160017f017f030201000503010001071102066d656d6f72790200046c6f616400000a0901070020002802000b',
  'hex',
);

describe('snapshot.run', () => {
  const folder = folderPerTest();
  const outputOf = outputsPerTest();
  cleanUpAfterEach();

  it('names the mistake in a wrong call', async () => {
    for (const [args, message] of [
      [[Promise.resolve()], /takes a function, not Promise/],
      [[() => {}, { timeout: 1 }], /Did you mean 'timeoutMs'/],
      [[() => {}, { timeoutMs: 0 }], /'timeoutMs' must be above 0/],
      [[() => {}, { signal: new AbortController() }], /must be an AbortSignal/],
    ]) {
      await assert.rejects(run(...args), { code: 'ERR_INVALID_ARGUMENT', message });
    }
  });

  it('rejects without calling the function where there can be no clone', async () => {
    if (canCloneRuntime) armFault('fork', constants.errno.ENOMEM);
    let calls = 0;
    await assert.rejects(
      run(() => calls++),
      { code: 'ERR_UNSUPPORTED', message: canCloneRuntime ? /not run.*fork/ : /not run.*Linux/ },
    );
    assert.equal(calls, 0);
  });

  if (!canCloneRuntime) return;

  let earlierClones;
  beforeEach(() => {
    earlierClones = clonesOf();
  });
  const noneIsLeft = () => clonesOf().every((pid) => earlierClones.includes(pid));
  afterEach(() => until('the end of every clone', noneIsLeft));

  it('runs closures and classes, and none of their changes come back', async () => {
    class Counter {
      #count = 0;
      next = () => ++this.#count;
    }
    const counter = new Counter();
    const shared = new Int32Array(new SharedArrayBuffer(4));
    const change = () => [counter.next(), counter.next(), ++shared[0]];
    assert.deepEqual(await run(change), [1, 2, 1]);
    assert.deepEqual(await run(change), [1, 2, 1]);
    assert.deepEqual(change(), [1, 2, 1]);
  });

  it('runs, traps and compiles WebAssembly', async () => {
    const { memory, load } = (await WebAssembly.instantiate(LOADER)).instance.exports;
    new Int32Array(memory.buffer)[0] = 7;
    const seen = await run(async () => {
      new Int32Array(memory.buffer)[0]++;
      assert.throws(() => load(65536), WebAssembly.RuntimeError);
      memory.grow(1);
      const again = await WebAssembly.instantiate(LOADER);
      return [load(0), load(65536), again.instance.exports.load(0)];
    });
    assert.deepEqual(seen, [8, 0, 0]);
    assert.deepEqual([load(0), memory.buffer.byteLength], [7, 65536]);
  });

  it('returns a structured clone of any size', async () => {
    const value = { map: new Map([[1n, new Date(5)]]), bytes: Buffer.from('ab'), none: undefined };
    value.self = value;
    assert.deepEqual(await run(() => value), value);
    const large = await run(() => Float64Array.from({ length: 1e6 }, (_, index) => index));
    assert.equal(large.buffer.byteLength, 8e6);
    assert.ok(large.every((number, index) => number === index));
    await assert.rejects(
      run(() => ({ method() {} })),
      { code: 'ERR_RUN_UNSUPPORTED', message: /result cannot leave.*method/ },
    );
  });

  it("keeps an error's class, stack, cause and fields", async () => {
    class QueryError extends RangeError {
      name = 'QueryError';
    }
    const cause = new AggregateError([new InvalidArgumentError('inner')], 'several');
    const error = Object.assign(new QueryError('no rows', { cause }), { row: new Set([1]) });
    Object.assign(error, { self: error, request: { id: 4, retry() {} } });
    const copy = await thrownBy(() => Promise.reject(error));
    assert.ok(copy instanceof RangeError);
    assert.equal(copy.constructor.name, 'QueryError');
    for (const key of ['name', 'message', 'stack', 'row']) assert.deepEqual(copy[key], error[key]);
    assert.deepEqual(Object.keys(copy).sort(), Object.keys(error).sort());
    assert.equal(copy.self, copy);
    assert.deepEqual(copy.request, { id: 4, retry: '[Function: retry]' });
    assert.ok(copy.cause.errors[0] instanceof InvalidArgumentError);

    const failed = await thrownBy(() => assert.deepEqual({ a: 1 }, { a: 2 }));
    assert.ok(failed instanceof assert.AssertionError);
    assert.deepEqual([failed.actual, failed.expected], [{ a: 1 }, { a: 2 }]);
    assert.equal(await thrownBy(() => Promise.reject(undefined)), undefined);
  });

  it('rejects with what a callback throws, and with an unhandled rejection', async () => {
    const late = () => new Promise(() => setTimeout(() => assert.fail('in a timer')));
    await assert.rejects(run(late), { message: 'in a timer' });
    const stray = () => void Promise.reject(new Error('stray'));
    await assert.rejects(run(stray), { message: 'stray' });
  });

  it('prints in order, and calls no exit listener', async () => {
    const output = await outputOf(`
      process.on('exit', () => console.log('exit'));
      console.log(1);
      snapshot.run(async () => {
        console.log('%d', 2);
        require('fs').writeSync(1, '3\\n');
        await new Promise((resolve) => process.stdout.write('340a', 'hex', resolve));
        console.log('5'.repeat(300000));
        process.exit(9);
      }).catch((error) => console.log(error.code, error.message));`);
    const exited = 'ERR_RUN_DIED The function called process.exit(9) in its clone.';
    assert.equal(output, `1\n2\n3\n4\n${'5'.repeat(300000)}\n${exited}\nexit\n`);
  });

  it("fires its own timers in Node's order, in the caller's async context", async () => {
    const storage = new AsyncLocalStorage();
    const body = async () => {
      const order = [];
      await sleep(1);
      setTimeout(() => order.push('timer'), 1);
      process.nextTick(() => order.push('tick'));
      queueMicrotask(() => order.push('microtask'));
      await sleep(2);
      await once(AbortSignal.timeout(1), 'abort');
      return [...order, storage.getStore()];
    };
    assert.deepEqual(await storage.run('store', run, body), [
      'microtask',
      'tick',
      'timer',
      'store',
    ]);
    storage.disable();
  });

  for (const [what, fn, code, message] of [
    ['a crash', () => process.kill(process.pid, 'SIGSEGV'), 'ERR_RUN_DIED', /signal 11/],
    ['a kill', () => process.kill(process.pid, 'SIGKILL'), 'ERR_RUN_DIED', /signal 9/],
    ['a promise that nothing settles', () => new Promise(() => {}), 'ERR_RUN_STUCK', /never/],
    [
      'a wait for a message that no thread can send',
      () => once(new MessageChannel().port1, 'message'),
      'ERR_RUN_STUCK',
      /another thread/,
    ],
    [
      'a wait for another thread',
      () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
      'ERR_RUN_STUCK',
      /another thread/,
    ],
  ]) {
    it(`rejects on ${what}, and does not run the function again`, async () => {
      const log = join(folder(), 'log');
      const logged = () => {
        fs.appendFileSync(log, 'began');
        return fn();
      };
      await assert.rejects(run(logged), { code, message });
      assert.ok(noneIsLeft());
      assert.equal(fs.readFileSync(log, 'utf8'), 'began');
    });
  }

  it('replaces a clone that hangs before the function begins', async () => {
    armFault('cloneDeadlock', 1);
    assert.equal(await run(() => 5), 5);
  });

  it('ends a busy clone at its time-out', async () => {
    const spin = () => {
      for (;;);
    };
    await assert.rejects(run(spin, { timeoutMs: 50 }), { code: 'ERR_RUN_TIMEOUT' });
    assert.ok(noneIsLeft());
  });

  it('rejects at once with the reason of an earlier abort', async () => {
    const signal = AbortSignal.abort(new Error('enough'));
    await assert.rejects(run(assert.fail, { signal }), { message: 'enough' });
  });

  it('returns a result of any depth, or says that it cannot', async () => {
    const codes = new Set();
    for (const depth of [100, 1500, 2000, 2500, 3000, 4000, 6000, 100_000]) {
      const nest = () => Array.from({ length: depth }).reduce((next) => ({ next }), null);
      const ending = await run(nest).catch((error) => error);
      codes.add(ending instanceof Error ? ending.code : 'returned');
      let links = 0;
      for (let at = ending; at && 'next' in at; at = at.next) links++;
      assert.equal(links, ending instanceof Error ? 0 : depth);
    }
    assert.deepEqual([...codes], ['returned', 'ERR_RUN_UNSUPPORTED']);
  });

  it('lets a spy on standard output hear the function in both processes', async () => {
    const output = await outputOf(`
      const write = process.stdout.write.bind(process.stdout);
      const spy = (text) => spy.heard.push(text) && (text === 'secret\\n' || write('> ' + text));
      process.stdout.write = Object.assign(spy, { heard: [] });
      snapshot.run(() => {
        console.log('public');
        console.log('secret');
        return process.stdout.write.heard;
      }).then((there) => write(JSON.stringify([there, spy.heard])));`);
    const heard = ['public\n', 'secret\n'];
    assert.equal(output, `> public\n${JSON.stringify([heard, heard])}`);
  });

  it('overlaps runs, and nests them', async () => {
    const names = ['a', 'b', 'c'];
    const meet = async (name) => {
      fs.writeFileSync(join(folder(), name), '');
      await until('the others', () => fs.readdirSync(folder()).length === names.length);
      return run(() => name);
    };
    assert.deepEqual(await Promise.all(names.map((name) => run(() => meet(name)))), names);
  });

  it('reads several messages that arrive as one', async () => {
    const path = join(folder(), 'fifo');
    execFileSync('mkfifo', [path]);
    const fd = fs.openSync(path, 'r+');
    const sent = [{ kind: 'ready' }, { kind: 'returned', value: 1 }];
    const frames = sent.map(serialize).flatMap((body) => [Float64Array.of(body.length), body]);
    fs.writevSync(fd, frames);
    const heard = [];
    const socket = listen(fd, { hear: (message) => heard.push(message), fail: assert.fail });
    await until('both', () => heard.length === 2).finally(() => socket.destroy());
    assert.deepEqual(heard, sent);
  });

  it('works in a Worker', async () => {
    const worker = new Worker(
      `let count = 1;
      require('forkmark').snapshot
        .run(() => new Promise((resolve) => setTimeout(() => resolve(++count))))
        .then((seen) => require('worker_threads').parentPort.postMessage([seen, count]));`,
      { eval: true },
    );
    const [[message]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
    assert.deepEqual(message, [2, 1]);
  });
});
