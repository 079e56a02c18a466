import assert from 'node:assert/strict';
import { begin, end, notify, progress, region, wait } from 'forkmark/causal';

describe('forkmark/causal outside the profiler', () => {
  it('passes results and errors through', () => {
    assert.deepEqual([progress(), begin('a'), end('a'), notify()], Array(4).fill(undefined));
    assert.deepEqual([region('a', () => 1), wait(() => 2), notify(() => 3)], [1, 2, 3]);
    assert.throws(() => region('a', () => JSON.parse('{')), SyntaxError);
  });

  it('stands in for Atomics.wait and Atomics.notify', () => {
    const cells = new Int32Array(new SharedArrayBuffer(4));
    const results = [wait(cells, 0, 1), wait(cells, 0, 0, 1), notify(cells, 0)];
    assert.deepEqual(results, ['not-equal', 'timed-out', 0]);
  });

  it('names a wrong argument', () => {
    assert.throws(() => progress(3), {
      code: 'ERR_INVALID_ARGUMENT',
      message: /name as text, not 3/,
    });
    assert.throws(() => region('a'), /takes a function/);
  });
});
