import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { assertUnchanged, BufferChangedError } from 'forkmark/testing';
import { failureOf } from './failure.mjs';

describe('assertUnchanged', () => {
  it('runs the function once, and allows writes that are undone or outside the view', async () => {
    const whole = Buffer.from('abcdef');
    let calls = 0;
    await assertUnchanged(whole.subarray(1, 5), () => {
      calls++;
      whole.fill(0).write('XbcdeX');
    });
    assert.equal(calls, 1);
  });

  it('shows the bytes that changed, from the start of the view', async () => {
    const whole = Buffer.alloc(8 << 20, 1);
    const write = async () => {
      await setImmediate();
      whole[100] = 0xab;
      whole.fill(2, 5000, 5020);
    };
    const error = await failureOf(assertUnchanged(whole.subarray(100), write));
    assert.ok(error instanceof BufferChangedError);
    assert.equal(error.code, 'ERR_BUFFER_CHANGED');
    assert.deepEqual(error.changes, [
      { offset: 0, length: 1 },
      { offset: 4900, length: 20 },
    ]);
    assert.equal(
      error.message,
      '21 bytes changed, in 2 ranges.\n\n1 byte at offset 0:\n  was 01\n  now ab\n\n' +
        `20 bytes at offset 4900:\n  was ${'01 '.repeat(16)}…\n  now ${'02 '.repeat(16)}…`,
    );
  });

  it('shows only the first few of many changes', async () => {
    const words = new Uint32Array(1000);
    await assert.rejects(
      assertUnchanged(words, () => words.fill(1)),
      /… and 995 more\.$/,
    );
  });

  it('follows a range of a wasm memory that grows', async () => {
    const memory = new WebAssembly.Memory({ initial: 1 });
    const range = { memory, offset: 16, length: 16 };
    await assertUnchanged(range, () => memory.grow(1));
    const write = () => {
      memory.grow(1);
      new Uint8Array(memory.buffer)[20] = 7;
    };
    await assert.rejects(assertUnchanged(range, write), /offset 4:\n {2}was 00\n {2}now 07/);
  });

  it('fails if the function detaches or resizes the buffer', async () => {
    const moved = new ArrayBuffer(64);
    const transfer = () => structuredClone(moved, { transfer: [moved] });
    await assert.rejects(assertUnchanged(moved, transfer), { code: 'ERR_DETACHED' });
    const resizable = new ArrayBuffer(16, { maxByteLength: 64 });
    await assert.rejects(
      assertUnchanged(resizable, () => resizable.resize(64)),
      /from 16 to 64 bytes/,
    );
    await assert.rejects(
      assertUnchanged(resizable, () => resizable.resize(8)),
      /from 64 to 8 bytes/,
    );
  });

  it('passes on what the function throws, even after a change', async () => {
    const [bytes, thrown] = [Buffer.alloc(4), new Error('mine')];
    const fail = () => {
      bytes.fill(1);
      throw thrown;
    };
    assert.equal(await failureOf(assertUnchanged(bytes, fail)), thrown);
  });

  it('names a wrong argument before it runs anything', async () => {
    const code = 'ERR_INVALID_ARGUMENT';
    await assert.rejects(assertUnchanged('text', assert.fail), { code, message: /a Buffer/ });
    await assert.rejects(assertUnchanged(Buffer.alloc(1)), { code, message: /takes a function/ });
  });
});
