// Harness: one-build
import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { runInNewContext } from 'node:vm';
import { assertNoLeaks } from 'forkmark/testing';
import { runNode } from '../graph/child.mjs';
import { failureOf } from './failure.mjs';

class Session {}

/** A heap snapshot of a small process is quick, however many tests this one has loaded. */
function inSmallProcess(body) {
  const program = `const { assertNoLeaks } = require('forkmark/testing');
    (async () => { ${body} })().then((result) => console.log(JSON.stringify(result)));`;
  const { stdout, stderr, status } = runNode(['-e', program], { FORKMARK_ADDON: 'absent.node' });
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

describe('assertNoLeaks with track', () => {
  it('runs a clean function once, and does not hold what it returns', async () => {
    let calls = 0;
    await assertNoLeaks(async ({ track }) => {
      calls++;
      const emitter = new EventEmitter();
      const listener = track(() => emitter);
      emitter.on('data', listener).off('data', listener);
      await Promise.resolve();
      return [new Session(), Buffer.alloc(8)].map(track);
    });
    assert.equal(calls, 1);
  });

  it('never fails a clean test, even a hot one', () => {
    const passes = inSmallProcess(`
      const weakly = new WeakMap();
      const sum = (items) => items.reduce((total, item) => total + item.size(), 0);
      let passes = 0;
      for (; passes < 100; passes++) {
        await assertNoLeaks(({ track }) => {
          const owner = track({ items: [], size: track(() => owner.items.length) });
          weakly.set(owner, track([owner]));
          for (let i = 0; i < 5000; i++) sum([owner, owner]);
        });
      }
      return passes;`);
    assert.equal(passes, 100);
  });

  it('always fails a test that leaks one object, with the path to that very object', () => {
    const paths = inSmallProcess(`
      class Session {}
      globalThis.cache = { sessions: [] };
      const paths = [];
      for (let round = 0; round < 5; round++) {
        await assertNoLeaks(({ track }) => {
          track(new Session());
          cache.sessions.push(track(new Session()));
        }).catch(({ leaks }) => paths.push(leaks.map(({ name, count, path }) =>
          [count, name, ...path.slice(-3).map((step) => step.edge)].join(' '))));
      }
      return paths;`);
    assert.deepEqual(
      paths,
      [0, 1, 2, 3, 4].map((at) => [`1 Session cache sessions [${at}]`]),
    );
  });

  it('shows each kind of survivor and what retains it', () => {
    const error = inSmallProcess(`
      class Session {}
      const bus = new (require('node:events'))();
      const error = await assertNoLeaks(({ track }) => {
        const sessions = [track(new Session()), track(new Session())];
        track(sessions[0]);
        bus.on('tick', track(function onTick() { return sessions; }));
        bus.options = track({}, 'the options');
      }).catch((thrown) => thrown);
      const isLeakError = error instanceof require('forkmark/testing').LeakError;
      const listeners = bus.listenerCount('tick');
      return { isLeakError, code: error.code, message: error.message, listeners };`);
    assert.ok(error.isLeakError);
    assert.equal(error.code, 'ERR_LEAK');
    assert.match(error.message, /^4 objects leaked/);
    assert.match(error.message, /1 × the options, retained by:/);
    assert.match(error.message, /1 × function onTick, retained by:/);
    assert.match(
      error.message,
      /2 × Session.*tick -> \(closure\) onTick.*sessions -> Array.*-> Session/s,
    );
    assert.equal(error.listeners, 1);
  });

  it('finds a leak into a variable that only the function itself can reach', () => {
    const code = inSmallProcess(`
      const leaky = (cache = []) => ({ track }) => cache.push(track({}));
      return assertNoLeaks(leaky()).then(() => null, (error) => error.code);`);
    assert.equal(code, 'ERR_LEAK');
  });

  it('passes on what the function throws or rejects with, unchanged', async () => {
    for (const thrown of [Object.freeze(new RangeError('mine')), 'text', undefined]) {
      const fail = () => {
        throw thrown;
      };
      assert.equal(await failureOf(assertNoLeaks(fail)), thrown);
      assert.equal(await failureOf(assertNoLeaks(async () => fail())), thrown);
    }
  });

  it('does not leave gc exposed', async () => {
    const before = runInNewContext('typeof gc');
    await assertNoLeaks(({ track }) => track({}));
    assert.equal(runInNewContext('typeof gc'), before);
  });

  for (const [mistake, args, message] of [
    ['nothing is tracked', [() => {}], /never called track/],
    ['a primitive is tracked', [({ track }) => track('text')], /object or a function, not 'text'/],
    ['there is no function', [Promise.resolve()], /takes a function/],
    ['the heap is undefined', [() => {}, { heap: undefined }], /must be a forkmark Heap/],
    ['an option is misspelt', [() => {}, { haep: 1 }], /Did you mean 'heap'/],
  ]) {
    it(`fails if ${mistake}`, () =>
      assert.rejects(assertNoLeaks(...args), { code: 'ERR_INVALID_ARGUMENT', message }));
  }
});
