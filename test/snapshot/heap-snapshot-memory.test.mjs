import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { runInClone } from '../../dist/snapshot/clone-run.js';
import { MemoryBudget } from '../../dist/snapshot/memory-budget.js';
import { canCloneRuntime, clonesOf, folderPerTest, programsPerTest } from './support.mjs';

const MiB = 2 ** 20;

(canCloneRuntime ? describe : describe.skip)("the memory of a heap snapshot's clone", () => {
  const folder = folderPerTest();
  const run = programsPerTest();

  /** `meanwhile` runs in the parent after the call. No file may be left. */
  async function failureOf(setUp, options, { meanwhile = '', ...launch } = {}) {
    const program = run(
      `${setUp}
      let failed = false;
      snapshot.writeHeapSnapshot(${JSON.stringify(join(folder(), 'a'))}, ${JSON.stringify(options)})
        .catch((error) => { failed = true; console.log(error.code, error.message); });
      ${meanwhile}`,
      launch,
    );
    await program.ended;
    assert.deepEqual(readdirSync(folder()), []);
    assert.match(program.output, /^ERR_HEAP_SNAPSHOT_FAILED /);
    return program.output;
  }

  it('ends at maxMemory, and the parent does not block in its place', async () => {
    const setUp = 'globalThis.long = new Array(1e6).fill({});';
    const output = await failureOf(setUp, { maxMemory: '24 MB', allowBlocking: true });
    const [, takenMiB] = /taken ([\d.]+) MiB of memory, and maxMemory is 24 MiB/.exec(output);
    assert.ok(takenMiB >= 24 && takenMiB < 100, output);
  });

  it("counts copied pages, and ends while the parent's event loop is blocked", async () => {
    const setUp = `const bytes = Buffer.alloc(96 << 20, 1);
      require('v8').writeHeapSnapshot = () => { for (;;) bytes.fill(2); };`;
    const meanwhile = `import('./test/snapshot/support.mjs').then(async ({ clonesOf, hasEnded, until }) => {
      const pid = await until('a clone', () => failed || clonesOf()[0]);
      while (!failed && !hasEnded(pid)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    });`;
    assert.match(await failureOf(setUp, { maxMemory: 64 * MiB }, { meanwhile }), /maxMemory is 64/);
  });

  it("is named, with the figures, when the clone dies at V8's own limit", async () => {
    const setUp = `require('v8').writeHeapSnapshot = () => { for (const all = []; ; ) all.push(new Array(1e4)); };`;
    const output = await failureOf(setUp, {}, { flags: ['--max-old-space-size=32'] });
    assert.match(output, /memory runs out\. It had taken about [\d.]+ MiB; .* free .* limited to/);
  });

  function cloneWith(readFreeBytes, body, maxMemory) {
    const budget = new MemoryBudget(maxMemory, () => ({
      bytes: readFreeBytes(),
      owner: 'container',
    }));
    return runInClone({
      keepFd: -1,
      body,
      retries: 7,
      budget,
      signal: new AbortController().signal,
    });
  }

  it('stays within most of what was free, whatever maxMemory allows', async () => {
    const grow = () => {
      for (const all = []; all.length < 256; ) all.push(Buffer.alloc(MiB, 1));
      return 'done';
    };
    await assert.rejects(
      cloneWith(() => 64 * MiB, grow, 1024 * MiB),
      /of memory, of the 64 MiB free in the container, where 32 MiB must stay free/,
    );
  });

  it('is given up when something else takes what was free', async () => {
    const [earlier, readings] = [clonesOf(), [5000, 4000, 999]];
    const spin = () => {
      for (;;);
    };
    await assert.rejects(
      cloneWith(() => readings.shift() * MiB, spin),
      /with only 999 MiB free in the container, where 1000 MiB must stay free/,
    );
    assert.deepEqual(clonesOf(), earlier);
  });
});
