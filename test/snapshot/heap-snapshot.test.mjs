import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readHeapGraph, snapshot } from 'forkmark';
import { armFault, cleanUpAfterEach } from '../support/heaps.mjs';
import {
  assertSocketsClose,
  canCloneRuntime,
  clonesOf,
  folderPerTest,
  hasEnded,
  isKeptFromForks,
  programsPerTest,
  statusOf,
  until,
} from './support.mjs';

const { writeHeapSnapshot } = snapshot;
const WITNESSES =
  'class Witness {} globalThis.kept = Array.from({ length: 123 }, () => new Witness());';

async function witnessesIn(path) {
  return (await readHeapGraph(path)).census().find(({ name }) => name === 'Witness')?.count;
}

// Whole files are written by small programs: the test runner's own heap takes seconds.
describe('writeHeapSnapshot', () => {
  const folder = folderPerTest();
  const run = programsPerTest();
  const target = () => join(folder(), 'app.heapsnapshot');
  const files = () => fs.readdirSync(folder());
  const runWriter = (source, options) =>
    run(
      `${WITNESSES}
      const path = ${JSON.stringify(target())};
      const { armFault } = require('./dist/native/system.js').nativeSystem();
      const tell = (promise) => promise.then(console.log, (e) => console.log(e.code, e.message));
      ${source}`,
      options,
    );
  const outputOf = async (source) => {
    const program = runWriter(source);
    await program.ended;
    return program.output.trim();
  };
  cleanUpAfterEach();

  it('names the mistake in a wrong call', async () => {
    for (const [args, message] of [
      [[''], /takes a path/],
      [[{ signal: null }], /takes a path/],
      [[target(), { timeout: 1 }], /Did you mean 'timeoutMs'/],
      [[target(), { timeoutMs: 0 }], /'timeoutMs' must be above 0/],
      [[target(), { maxMemory: 'much' }], /'maxMemory' must be a size/],
      [[target(), { retries: -1 }], /'retries' must be a whole number/],
      [[target(), { signal: new AbortController() }], /must be an AbortSignal/],
    ]) {
      await assert.rejects(writeHeapSnapshot(...args), { code: 'ERR_INVALID_ARGUMENT', message });
    }
  });

  it('refuses a path that cannot be written, before any work', async () => {
    const code = 'ERR_HEAP_SNAPSHOT_FAILED';
    const missing = pathToFileURL(join(folder(), 'missing', 'file'));
    await assert.rejects(writeHeapSnapshot(missing), { code, message: /ENOENT/ });
    await assert.rejects(writeHeapSnapshot(folder()), { code, message: /names a folder/ });
    await assert.rejects(
      writeHeapSnapshot(target(), { signal: AbortSignal.abort(7) }),
      (e) => e === 7,
    );
    assert.deepEqual(files(), []);
  });

  it('rejects with the reason where no clone can be made', async () => {
    armFault('fork', constants.errno.ENOMEM);
    const reason = canCloneRuntime ? /fork: .*allowBlocking/ : /(Linux|Windows).*allowBlocking/;
    await assert.rejects(writeHeapSnapshot(target()), { code: 'ERR_UNSUPPORTED', message: reason });
    assert.deepEqual(files(), []);
  });

  it('blocks instead if it may', async () => {
    const source = `armFault('fork', 12, 1); tell(snapshot.writeHeapSnapshot(path, { allowBlocking: true }));`;
    assert.equal(await outputOf(source), target());
    assert.equal(await witnessesIn(target()), 123);
    assert.deepEqual(files(), ['app.heapsnapshot']);
  });

  (canCloneRuntime ? describe : describe.skip)('from a clone', () => {
    let earlier;
    beforeEach(() => {
      earlier = clonesOf();
    });
    const newClones = () => clonesOf().filter((pid) => !earlier.includes(pid));

    /** Starts a write over an older file, and holds its clone still. */
    async function startHeld(options) {
      fs.writeFileSync(target(), 'older');
      const writing = writeHeapSnapshot(target(), options);
      const pid = await until('a clone', () => newClones()[0]);
      process.kill(pid, 'SIGSTOP');
      return { writing, pid };
    }

    function assertNothingLeft(pid) {
      assert.equal(statusOf(pid), null);
      assert.deepEqual(files(), ['app.heapsnapshot']);
      assert.equal(fs.readFileSync(target(), 'utf8'), 'older');
    }

    it('neither waits for fake timers nor times out by them', async () => {
      const output = await outputOf(`
        const { timers } = require('node:test').mock;
        process.removeAllListeners('warning');
        timers.enable();
        tell(snapshot.writeHeapSnapshot(path));
        timers.tick(24 * 3600_000);`);
      assert.equal(output, target());
    });

    it('writes what V8 would, through a link, while timers run', async () => {
      const real = join(folder(), 'real');
      fs.writeFileSync(real, 'older');
      fs.symlinkSync(real, target());
      const output = await outputOf(`
        const fs = require('fs');
        const seen = new Set();
        const timer = setInterval(() => seen.add(fs.statSync(path).size), 1);
        tell(snapshot.writeHeapSnapshot(path)).then(() => {
          clearInterval(timer);
          console.log([...seen].filter((size) => size !== fs.statSync(path).size).join());
          require('v8').writeHeapSnapshot(path + '.v8');
        });`);
      assert.equal(output, `${target()}\n${'older'.length}`);
      assert.equal(await witnessesIn(real), 123);
      const [ours, theirs] = [real, `${target()}.v8`].map((path) => ({
        meta: JSON.parse(fs.readFileSync(path, 'utf8')).snapshot.meta,
        mode: fs.statSync(path).mode,
      }));
      assert.deepEqual(ours, theirs);
    });

    it("writes a Worker's heap from that Worker, under a name like Node's", async () => {
      const inWorker = `${WITNESSES}
        require(${JSON.stringify(process.cwd())}).snapshot.writeHeapSnapshot().then(console.log);`;
      const name = await outputOf(`
        kept = null;
        process.chdir(${JSON.stringify(folder())});
        new (require('worker_threads').Worker)(${JSON.stringify(inWorker)}, { eval: true });`);
      assert.match(name, /^Heap\.\d{8}\.\d{6}\.\d+\.1\.001\.heapsnapshot$/);
      assert.equal(await witnessesIn(join(folder(), name)), 123);
    });

    it("waits for V8's threads, and replaces clones that deadlock", async () => {
      const source = `
        armFault('v8ThreadsBusy', 1, 3);
        armFault('cloneDeadlock', 1, 2);
        tell(snapshot.writeHeapSnapshot(path));`;
      assert.equal(await outputOf(source), target());
      assert.equal(await witnessesIn(target()), 123);
    });

    it('gives up after the last retry', async () => {
      armFault('cloneDeadlock', 1, 100);
      await assert.rejects(writeHeapSnapshot(target(), { retries: 2 }), /hung on all 3 tries/);
      assert.deepEqual([files(), newClones()], [[], []]);
    });

    it('notices a clone that has been stopped', async () => {
      const { writing, pid } = await startHeld({ retries: 0 });
      await assert.rejects(writing, /hung on the only try/);
      assertNothingLeft(pid);
    });

    it('gives up at the time-out', async () => {
      armFault('v8ThreadsBusy', 1, 1e6);
      await assert.rejects(writeHeapSnapshot(target(), { timeoutMs: 20 }), /timeoutMs, 20 ms/);
      assert.deepEqual(files(), []);
    });

    it('can be aborted, holds no socket, and leaves V8 out of later forks', async () => {
      const { buffer } = new WebAssembly.Memory({ initial: 227 });
      const stop = new AbortController();
      let held;
      await assertSocketsClose(async () => {
        held = await startHeld({ signal: stop.signal });
        return held.pid;
      });
      stop.abort();
      await assert.rejects(held.writing, { name: 'AbortError' });
      assertNothingLeft(held.pid);
      assert.ok(isKeptFromForks(buffer.byteLength));
    });

    it('goes first when memory runs out, and is then not tried again', async () => {
      const { writing, pid } = await startHeld({ allowBlocking: true });
      const score = () => fs.readFileSync(`/proc/${pid}/oom_score_adj`, 'utf8');
      process.kill(pid, 'SIGCONT');
      await until('the highest score', () => score() === '1000\n');
      process.kill(pid, 'SIGKILL');
      await assert.rejects(writing, { code: 'ERR_HEAP_SNAPSHOT_FAILED', message: /signal 9/ });
      assertNothingLeft(pid);
    });

    it('leaves no file when the disk takes only part of it', async () => {
      const program = runWriter('tell(snapshot.writeHeapSnapshot(path));', { fileBlocks: 100 });
      await program.ended;
      assert.match(program.output, /ERR_HEAP_SNAPSHOT_FAILED/);
      assert.deepEqual(files(), []);
    });

    it("runs none of the program's handlers for a SIGTERM to the clone", async () => {
      const program = runWriter(`
        process.on('SIGTERM', () => console.log('handler'));
        require('v8').writeHeapSnapshot = () => { for (;;); };
        tell(snapshot.writeHeapSnapshot(path));`);
      process.kill(await until('a clone', () => clonesOf(program.child.pid)[0]), 'SIGTERM');
      await program.ended;
      assert.match(program.output, /^ERR_HEAP_SNAPSHOT_FAILED .* signal 15\.\n$/);
    });

    for (const signal of ['SIGINT', 'SIGKILL']) {
      it(`leaves no clone and no file when ${signal} ends the program`, async () => {
        const program = runWriter(`
          process.on('SIGINT', () => process.exit());
          require('v8').writeHeapSnapshot = (to) => { for (require('fs').writeFileSync(to, '{'); ; ); };
          snapshot.writeHeapSnapshot(path);`);
        const pid = await until('a clone', () => clonesOf(program.child.pid)[0]);
        program.child.kill(signal);
        await program.ended;
        if (signal === 'SIGINT') assert.equal(statusOf(pid), null);
        await until('the clone to end', () => hasEnded(pid));
        assert.deepEqual(files(), []);
      });
    }

    it('shows what a heap uses, and not the addresses that it has reserved', async () => {
      const plain = join(folder(), 'plain.heapsnapshot');
      const output = await outputOf(`
        const heap = new (require('forkmark').Heap)({ collector: 'snapshot', limit: '1GiB' });
        const array = heap.root(heap.arrays.alloc(10 * 2 ** 20));
        snapshot.writeHeapSnapshot(path).then(() => {
          require('v8').writeHeapSnapshot(${JSON.stringify(plain)});
          console.log(heap.arrays.length(array.ref), heap.stats().usedBytes);
        });`);
      const [length, usedBytes] = output.split(' ').map(Number);
      assert.equal(length, 10 * 2 ** 20);
      const [ours, v8s] = [await readHeapGraph(target()), await readHeapGraph(plain)];
      const largestIn = (graph) => graph.largest({ name: 'system / JSArrayBufferData' })[0].bytes;
      assert.deepEqual([largestIn(ours), ours.warnings], [usedBytes, []]);
      assert.ok(largestIn(v8s) < usedBytes);
      assert.match(
        v8s.warnings[0],
        /leave out 4.* GiB of addresses that forkmark heaps had reserved/,
      );
    });

    it('keeps no kilobyte for the name of each element of an array', async () => {
      const elements = 300_000;
      const output = await outputOf(`
        globalThis.long = new Array(${elements}).fill({});
        const v8 = require('v8');
        const write = v8.writeHeapSnapshot;
        v8.writeHeapSnapshot = (...args) => {
          const before = process.memoryUsage.rss();
          write(...args);
          require('fs').writeFileSync(path + '.peak', String(1024 * process.resourceUsage().maxRSS - before));
        };
        tell(snapshot.writeHeapSnapshot(path));`);
      assert.equal(output, target());
      // Untrimmed, the names alone take 1,040 bytes each. Trimmed, all else included, it is 300.
      const bytesEach = Number(fs.readFileSync(`${target()}.peak`)) / elements;
      assert.ok(bytesEach > 0 && bytesEach < 800, `${bytesEach} bytes for each element`);
      const { tables, objects } = await readHeapGraph(target());
      const named = (node) => tables.edgeNameOf(tables.firstEdge[node] + elements - 1, node);
      const long = objects.filter(
        (node) => tables.firstEdge[node + 1] - tables.firstEdge[node] >= elements,
      );
      assert.deepEqual(Array.from(long, named), [`[${elements - 1}]`, `${elements - 1}`]);
    });

    // With no such table, V8 11 reads a script from its top for each function in it.
    if (process.versions.v8.startsWith('11.')) {
      it("gives each script a table of line ends first, as a leak check's snapshot does", async () => {
        const output = await outputOf(`
          globalThis.f = require('vm').runInThisContext('() => 1', 'bundle.js');
          const hasTable = ({ tables, objects }) => objects.some((node) => {
            if (tables.labelOf(node)?.endsWith('bundle.js') !== true) return false;
            for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
              if (tables.edgeNameOf(edge, node) === 'line_ends') return true;
            }
          });
          snapshot.writeHeapSnapshot(path).then(require('forkmark').readHeapGraph).then(async (graph) => {
            console.log(hasTable(graph), hasTable(await require('./dist/testing/v8-heap.js').graphOfV8Heap()));
          });`);
        assert.equal(output, 'true true');
      });
    }

    it('is written on the signal that was chosen, and then leaves SIGUSR2 alone', async () => {
      const preload = (signal) =>
        run("console.log('ready'); process.stdin.resume();", {
          flags: ['--require', 'forkmark/heapdump'],
          env: {
            ...process.env,
            FORKMARK_HEAPDUMP_DIR: folder(),
            FORKMARK_HEAPDUMP_SIGNAL: signal,
          },
        });
      const [program, refused] = [preload('urg'), preload('SIGKILL')];
      await program.says(/ready/);
      program.child.kill('SIGURG');
      await program.says(/forkmark: wrote /);
      program.child.kill('SIGUSR2');
      assert.deepEqual(await program.ended, [null, 'SIGUSR2']);
      assert.deepEqual(await refused.ended, [1, null]);
      assert.match(refused.output, /Unknown FORKMARK_HEAPDUMP_SIGNAL 'SIGKILL'/);
    });

    it('is written on SIGUSR2 under the preload, which keeps no program alive', async () => {
      const program = run(`${WITNESSES} console.log('ready'); process.stdin.resume();`, {
        flags: ['--import', 'forkmark/heapdump'],
        env: { ...process.env, FORKMARK_HEAPDUMP_DIR: folder() },
      });
      await program.says(/ready/);
      program.child.kill('SIGUSR2');
      const [, path] = await program.says(/forkmark: wrote (.*)\n/);
      program.child.stdin.end();
      assert.deepEqual(await program.ended, [0, null]);
      assert.equal(await witnessesIn(path), 123);
    });
  });
});
