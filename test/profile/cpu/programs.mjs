// Writes programs to profile, and reads what came of them.
import { join } from 'node:path';
import { node, root } from '../sandbox.mjs';

/** `burn` counts CPU time, so a loaded machine changes no share. */
const PRELUDE = `
const { Worker, isMainThread, parentPort, threadId } = require('node:worker_threads');
const { threadCpuNs } = require(${JSON.stringify(join(root, 'dist/native/system.js'))}).nativeSystem();
const say = (text) => require('node:fs').writeSync(1, text + '\\n');
function burn(ms) {
  let x = 0;
  for (const endNs = threadCpuNs() + ms * 1e6; threadCpuNs() < endNs; ) {
    for (let i = 0; i < 50000; i++) x = (x * 31 + i) | 0;
  }
  return x;
}
function work(ms = 60) { burn(ms); }
function sleeper(ms) { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms); }
`;

/** Writes app.cjs, and returns the arguments that profile it into out.folded. */
export function profiling(sandbox, source, ...flags) {
  sandbox.write('app.cjs', PRELUDE + source);
  return ['profile', ...flags, '--out', 'out.folded', '--', node, 'app.cjs'];
}

/** The milliseconds of the stacks in out.folded that match `pattern`. */
export function foldedMs(sandbox, pattern = /./) {
  const lines = sandbox.read('out.folded').split('\n');
  return lines
    .filter((line) => pattern.test(line))
    .reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(' '))) / 1000, 0);
}
