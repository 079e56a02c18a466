import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { startTrace } from 'forkmark';
import { nativeSystem } from '../../dist/native/system.js';
import { observers } from '../../dist/trace/observer.js';
import { TraceFile } from '../../dist/trace/trace-file.js';
import { root, useSandbox } from '../profile/sandbox.mjs';
import { armFault, cleanUpAfterEach, collecting, has, links, openHeap } from '../support/heaps.mjs';

const PROGRAM = `const { Heap, startTrace } = require(${JSON.stringify(root)});
  const threads = require('node:worker_threads');
  function collect(cycles) {
    const heap = new Heap({ limit: '1m', collector: 'stw' });
    for (let i = 0; i < cycles; i++) heap.collectSync();
  }`;

const nowUs = () => Number(process.hrtime.bigint()) / 1e3;
const named = (events, name, ph = 'X') => events.filter((e) => e.name === name && e.ph === ph);
const distinct = (events, field) => new Set(events.map((event) => event[field])).size;

describe('the trace writer', () => {
  const sandbox = useSandbox();
  cleanUpAfterEach();
  const read = () => JSON.parse(sandbox.read('trace.json')).traceEvents;

  function traceCycles(options, prepare = () => {}) {
    const trace = startTrace(sandbox.path('trace.json'), { processName: 'the "test"' });
    try {
      const heap = openHeap(options);
      heap.root(links(heap).build(10_000));
      prepare();
      heap.collectSync();
      heap.collectSync();
    } finally {
      trace.close();
    }
    return read();
  }

  async function runProgram(source, env = { FORKMARK_TRACE: 'trace.json' }) {
    const ended = await sandbox.node([sandbox.write('app.cjs', PROGRAM + source)], { env });
    assert.equal(ended.stderr, '');
    return read();
  }

  for (const collector of collecting) {
    it(`gives ${collector}'s events their true process, thread and time`, () => {
      const beforeUs = nowUs();
      const events = traceCycles({ collector });
      const tid = nativeSystem().threadId();
      const [captures, marks] = [named(events, 'capture'), named(events, 'mark')];
      assert.deepEqual([captures.length, marks.length], [2, 2]);
      for (const step of [...captures, ...named(events, 'sweep')]) {
        assert.deepEqual([step.pid, step.tid], [process.pid, tid]);
      }
      for (const [i, mark] of marks.entries()) {
        assert.equal(mark.pid === process.pid, collector !== 'fork');
        assert.equal(mark.pid === process.pid && mark.tid === tid, collector === 'stw');
        assert.ok(beforeUs < captures[i].ts && mark.ts + mark.dur < nowUs());
        const [from, to] = ['s', 'f'].map((ph) => named(events, 'capture to mark', ph)[i]);
        assert.deepEqual(
          [from.id, from.ts, to.ts, to.tid],
          [to.id, captures[i].ts, mark.ts, mark.tid],
        );
      }
      assert.ok(named(events, 'heap', 'C').at(-1).args.usedBytes > 10_000);
      assert.ok(named(events, 'faults', 'C').length > 0);
      assert.equal(named(events, 'cycle', 'b')[1].args.liveObjects, 10_000);
      assert.equal(named(events, 'merge').length > 0, collector === 'remap');
    });
  }

  it("loads in the DevTools' trace engine, with its names and flows", async function () {
    if (!has('fork')) this.skip();
    const events = traceCycles({ collector: 'fork' });
    globalThis.DOMRect ??= class {};
    const { TraceModel } = await import('@paulirish/trace_engine');
    const model = TraceModel.Model.createWithAllHandlers();
    await model.parse(events);
    const { Meta, Renderer, Flows } = model.parsedTrace().data;
    const names = [...Meta.processNames.values()].map((event) => event.args.name);
    assert.deepEqual(names, ['the "test"', 'forkmark clone', 'forkmark clone']);
    const clone = Renderer.processes.get(named(events, 'mark')[0].pid);
    const [marker] = clone.threads.values();
    assert.deepEqual([marker.name, marker.entries[0].name], ['marker', 'mark']);
    const flows = Flows.flows.map((flow) => flow.map((event) => event.name).join());
    assert.deepEqual(flows, ['capture,mark', 'capture,mark']);
  });

  it("is what the manual's script reads", async function () {
    if (!has('fork')) this.skip();
    traceCycles({ collector: 'fork' });
    const script = join(root, 'docs/examples/time-by-phase.mjs');
    const { stdout } = await sandbox.forkmark(['script', script, 'trace.json']);
    assert.match(stdout, / 2 {2}mark, beside the mutator\n/);
    assert.match(stdout, / 2 {2}capture, on the mutator\n/);
  });

  it('records a fallback with its reason', function () {
    if (!has('fork')) this.skip();
    const events = traceCycles({ collector: 'fork' }, () => armFault('fork', 12));
    const reasons = named(events, 'fallback', 'i').map(({ args }) => args.code);
    assert.deepEqual(reasons, ['ERR_CAPTURE_FAILED']);
    assert.equal(named(events, 'mark')[0].pid, process.pid);
  });

  it('replaces an earlier trace, and leaves no observer behind', () => {
    traceCycles({ collector: 'stw' });
    assert.equal(named(traceCycles({ collector: 'stw' }), 'mark').length, 2);
    assert.equal(observers.size, 0);
  });

  it('puts Workers and child processes that write at once into one file', async () => {
    const events = await runProgram(`
      collect(100);
      if (threads.isMainThread && !process.argv[2]) {
        for (const name of ['a', 'b']) {
          new threads.Worker(__filename);
          require('node:child_process').fork(__filename, [name]);
        }
      }`);
    const marks = named(events, 'mark');
    assert.deepEqual([marks.length, distinct(marks, 'pid'), distinct(marks, 'tid')], [500, 3, 5]);
    assert.equal(distinct(named(events, 'capture to mark', 's'), 'id'), 500);
  });

  it("hands startTrace's file to Workers, and survives their termination", async () => {
    const source = `
      if (threads.isMainThread) {
        startTrace('trace.json');
        const worker = new threads.Worker(__filename, { env: { FORKMARK_ADDON: process.env.FORKMARK_ADDON ?? '' } });
        worker.on('message', () => worker.terminate());
      } else { collect(3); threads.parentPort.postMessage(0); collect(Infinity); }`;
    const events = await runProgram(source, {});
    assert.ok(named(events, 'mark').length >= 3);
    const { tid } = named(events, 'mark')[0];
    assert.equal(
      named(events, 'thread_name', 'M').find((e) => e.tid === tid).args.name,
      'Worker 1',
    );
  });

  it('has every finished cycle after the process is killed', async () => {
    const events = await runProgram("collect(3); process.kill(process.pid, 'SIGKILL');");
    assert.equal(named(events, 'cycle', 'e').length, 3);
  });

  it('holds little in memory, and stops with a warning at its limit', async () => {
    const event = { name: 'x'.repeat(1000), ph: 'i', pid: 1, tid: 1, ts: 0 };
    const { emitWarning } = process;
    const warnings = [];
    process.emitWarning = (warning) => warnings.push(warning.message);
    const file = new TraceFile(sandbox.path('trace.json'), event, 200_000);
    try {
      for (let i = 0; i < 1000; i++) file.add(event);
      const { size } = statSync(file.path);
      assert.ok(size >= 200_000 && size < 240_000, `${size} bytes`);
    } finally {
      file.close();
      process.emitWarning = emitWarning;
    }
    assert.match(warnings.join('\n'), /^Cannot write .* has reached .*left out\.$/);
    assert.ok(read().length > 150);
  });

  it('says why it cannot write', () => {
    const code = 'ERR_TRACE_FILE';
    assert.throws(() => startTrace(sandbox.path('no/t.json')), { code, message: /no.t\.json/ });
    assert.throws(() => startTrace(sandbox.path('.')), { code, message: /not a regular file/ });
    assert.throws(() => startTrace(7), /takes the path of a file, not 7/);
    assert.equal(observers.size, 0);
  });
});
