// Harness: pss-stand-in
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cleanUpAfterEach, collecting, has, links, openHeap } from '../support/heaps.mjs';
import { onWindows } from './support.mjs';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

function node(...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

describe('on Windows', () => {
  if (!onWindows) return;
  cleanUpAfterEach();

  let folder;
  before(() => {
    folder = mkdtempSync(join(tmpdir(), 'forkmark ü 堆 '));
  });
  after(() => rmSync(folder, { recursive: true, force: true }));

  it("resolves 'snapshot' to pss, or says why it is copy", () => {
    const { collector, collectorNote } = openHeap({ collector: 'snapshot' }).stats();
    assert.equal(collector, has('pss') ? 'pss' : 'copy');
    assert.match(collectorNote ?? 'none', has('pss') ? /^none$/ : /lacks the Pss functions/);
  });

  it('refuses fork, and says why', () => {
    assert.throws(() => openHeap({ collector: 'fork' }), /which Windows lacks/);
  });

  it('reserves the largest heap without committing it', () => {
    const heap = openHeap({ collector: 'stw', limit: '20GiB' });
    heap.root(links(heap).build(10));
    assert.equal(heap.collectSync().liveObjects, 10);
  });

  for (const collector of collecting) {
    it(`survives unchecked access to memory that was never committed, under ${collector}`, () => {
      const heap = openHeap({ collector, checked: false });
      const { value } = links(heap);
      for (let ref = 1 << 20; ref < 1 << 23; ref += 1 << 16) {
        assert.equal(value.get(ref), 0);
        value.set(ref + 4096, 5);
        assert.equal(value.get(ref + 4096), 5);
      }
      assert.equal(heap.collectSync().fallback, null);
    });
  }

  it('leaves WebAssembly its traps, also after the Worker that loaded the addon has gone', () => {
    // A function that loads from address 65536 of a one-page memory.
    const wasm =
      '0061736d01000000010401600000030201000503010001070501016600000a0c010a00418080042802001a0b';
    const program = `
      const worker = new worker_threads.Worker("new (require('forkmark').Heap)().close()", { eval: true });
      worker.on('exit', () => {
        const { f } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from('${wasm}', 'hex'))).exports;
        try { f(); } catch (error) { console.log(error.message); }
      });`;
    assert.match(node('-e', program), /out of bounds/);
  });

  it('runs a small bench, with memory and CPU figures', () => {
    const [json, html, trace] = ['r.json', 'r.html', 't.json'].map((name) => join(folder, name));
    const sizes = ['--live', '2MiB', '--rate', 'max', '--cycles', '2', '--trials', '1'];
    const outputs = ['--json', json, '--html', html, '--trace', trace];
    node(CLI, 'bench', '--collectors', 'snapshot,stw,barrier', '--verify', ...sizes, ...outputs);
    const { trials } = JSON.parse(readFileSync(json, 'utf8'));
    assert.deepEqual(trials.map(({ collector }) => collector).sort(), [
      'barrier',
      has('pss') ? 'pss' : 'copy',
      'stw',
    ]);
    assert.equal(new Set(trials.map(({ checksum }) => checksum)).size, 1);
    for (const trial of trials) {
      assert.ok(trial.peakMemoryBytes > trial.liveBytes && trial.cpuMs > 0);
      assert.ok(trial.cycles.length >= 2 && trial.cycles.every(({ fallback }) => !fallback));
    }
    assert.match(readFileSync(html, 'utf8'), /barrier/);
    assert.match(JSON.stringify(JSON.parse(readFileSync(trace, 'utf8'))), /capture/);
  }).timeout(300_000);

  it('profiles a program', () => {
    const out = join(folder, 'p.folded');
    const program =
      'function spin() { for (const end = Date.now() + 500; Date.now() < end; ); } spin()';
    node(CLI, 'profile', '--out', out, '--', process.execPath, '-e', program);
    assert.match(readFileSync(out, 'utf8'), /spin/);
  });

  it('profiles a batch file, whose arguments stay text', () => {
    const tools = mkdtempSync(join(tmpdir(), 'forkmark tools '));
    writeFileSync(join(tools, 'tool.cmd'), `@"${process.execPath}" "%~dp0tool.cjs" %*\r\n`);
    writeFileSync(join(tools, 'tool.cjs'), 'console.log(JSON.stringify(process.argv.slice(2)))');
    const args = ['two words', 'a&b'];
    const out = join(folder, 'batch.folded');
    const stdout = node(CLI, 'profile', '--out', out, '--', join(tools, 'tool'), ...args);
    rmSync(tools, { recursive: true });
    assert.ok(stdout.includes(JSON.stringify(args)), stdout);
  });

  it('says that a program is missing, with no shell in between', () => {
    const args = [CLI, 'profile', '--out', join(folder, 'none.folded'), '--', 'absent'];
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
    assert.match(stderr, /there is no such program/);
    assert.equal(status, 2);
  });

  it('ends a Worker whose CPU clock is still being polled', () => {
    const worker = "require('./dist/native/addon.js').loadAddon().startCpuLog(1000)";
    const program = `new worker_threads.Worker("${worker}", { eval: true }).on('exit', console.log)`;
    assert.equal(node('-e', program), '0\n');
  });
});
