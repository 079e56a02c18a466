import assert from 'node:assert/strict';
import { join } from 'node:path';
import { root, useSandbox } from '../../profile/sandbox.mjs';

const EXAMPLE = join(root, 'docs/examples/time-by-thread.mjs');
const TRACE = JSON.stringify([
  { name: 'capture', cat: 'gc', ph: 'X', pid: 10, tid: 11, ts: 0, dur: 2000, args: { cycle: 1 } },
  { name: 'constructor', ph: 'X', pid: 10, tid: 11, ts: 500, dur: 1000 },
  { name: 'mark', ph: 'X', pid: 20, tid: 20, ts: 2000, dur: 9000 },
  { name: 'sweep', ph: 'X', pid: 10, tid: 10, ts: 11000, dur: 500 },
  { name: 'process_name', ph: 'M', pid: 10, args: { name: 'app' } },
  { name: 'thread_name', ph: 'M', pid: 10, tid: 11, args: { name: 'Worker 1' } },
]);

describe('forkmark script', () => {
  const sandbox = useSandbox();
  function run(source, { name = 'handlers.mjs', trace = TRACE } = {}) {
    sandbox.write(name, source);
    sandbox.write('trace.json', trace);
    return sandbox.forkmark(['script', name, 'trace.json']);
  }

  it('calls begin, the handlers, unhandled and end in order, and awaits each', async () => {
    const { stdout, stderr } = await run(`
      const later = (text) => new Promise((done) => setTimeout(done, 5)).then(() => console.log(text));
      export const begin = () => later('begin');
      export const handlers = { mark: (event) => later('handled ' + event.name) };
      export const unhandled = (event) => console.log(event.name);
      export const end = () => later('end');`);
    assert.equal(stdout + stderr, 'begin\ncapture\nconstructor\nhandled mark\nsweep\nend\n');
  });

  it('gives a handler and the catch-all the same whole event, in any kind of module', async () => {
    const print = '(e) => e.name === "capture" && console.log(JSON.stringify(e))';
    const results = [
      await run(`export default { handlers: { capture: ${print} } };`),
      await run(`module.exports = { unhandled: ${print} };`, { name: 'handlers.cjs' }),
    ];
    for (const { stdout } of results) {
      assert.deepEqual(JSON.parse(stdout), {
        ...{ name: 'capture', category: 'gc', phase: 'X', pid: 10, tid: 11 },
        ...{ processName: 'app', threadName: 'Worker 1', timeUs: 0, durationUs: 2000 },
        ...{ unfinished: false, args: { cycle: 1 } },
      });
    }
  });

  it('names the event and the line when a handler throws', async () => {
    const { status, stdout, stderr } = await run(`export const end = () => console.log('end');
      export const handlers = { async mark() { throw new Error('mine'); } };`);
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(
      stderr,
      /event 3 \('mark', pid 20, tid 20, at 2000 µs\): Error: mine\n.*handlers\.mjs:2:/,
    );
  });

  it('runs nothing on a broken trace', async () => {
    const source = "export const begin = () => console.log('begin');";
    const { status, stdout, stderr } = await run(source, {
      trace: TRACE.replace('9000', '"long"'),
    });
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(stderr, /'trace\.json' is broken at event 3 \('mark'\)/);
  });

  it('points out slips in a script', async () => {
    const slips = [
      ['export function trace_end() {}', 2, /exports none of .* Did you mean 'end'/],
      ['export const handlers = { mark: 1 };', 2, /the handler 'mark' must be a function/],
      ['export const handlers = new Map();', 2, /handlers must be an object/],
      ['export const handlers = { sweap() {} };', 0, /No event is called 'sweap'.*'sweep'/],
      ['export const = 1;', 1, /Could not load 'handlers\.mjs': SyntaxError/],
    ];
    for (const [source, expected, message] of slips) {
      const { status, stderr } = await run(source);
      assert.equal(status, expected);
      assert.match(stderr, message);
    }
  });

  it('totals time by process and by thread in the example, from standard input', async () => {
    const { stdout } = await sandbox.forkmark(['script', EXAMPLE, '-'], { input: TRACE });
    assert.deepEqual(stdout.trimEnd().split('\n'), [
      '       2.500 ms  app (pid 10)',
      '       2.000 ms    Worker 1 (tid 11)',
      '       0.500 ms    thread 10 (tid 10)',
      '       9.000 ms  process 20 (pid 20)',
      '       9.000 ms    thread 20 (tid 20)',
    ]);
  });

  it('keeps no file of a piped trace that a signal could leave behind', async () => {
    sandbox.write(
      'ls.mjs',
      "import fs from 'node:fs'; export const begin = () => console.log(...fs.readdirSync(process.env.TMPDIR));",
    );
    const { stdout } = await sandbox.forkmark(['script', 'ls.mjs', '-'], { input: TRACE });
    assert.equal(stdout, 'ls.mjs\n');
  });

  it("reads Node's own trace", async () => {
    const { stdout: pid } = await sandbox.node([
      '--trace-event-categories=node,node.fs.sync,v8',
      '-p',
      'fs.mkdirSync("made"), process.pid',
    ]);
    sandbox.write(
      'handlers.mjs',
      `export const handlers = {
        'fs.sync.mkdir': (e) => console.log(e.pid, e.threadName, e.phase, e.durationUs > 0),
      };`,
    );
    const { stdout } = await sandbox.forkmark(['script', 'handlers.mjs', 'node_trace.1.log']);
    assert.equal(stdout, `${Number.parseInt(pid, 10)} JavaScriptMainThread X true\n`);
  });
});
