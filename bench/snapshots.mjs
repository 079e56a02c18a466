// What snapshots cost, against doing without them.
//
//   node bench/snapshots.mjs [capture] [heap]
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import v8 from 'node:v8';
import { snapshot } from 'forkmark';

const BUFFER_BYTES = 2 ** 30;
const HEAP_BYTES = 200e6;
const TRIALS = 5;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const show = (what, ms) => console.log(`  ${what.padEnd(44)}${ms.toFixed(1).padStart(9)} ms`);
const showRatio = (ms, baselineMs) => console.log(`  ratio: 1/${(baselineMs / ms).toFixed(0)}`);

function timed(work) {
  const startMs = performance.now();
  const result = work();
  return [performance.now() - startMs, result];
}

/** Gives a buffer's memory back now. Left to V8, it would be in the next capture. */
function free({ buffer }) {
  const { port1 } = new MessageChannel();
  port1.postMessage(null, [buffer]);
  port1.close();
}

async function benchCapture() {
  const buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
  const times = { capture: [], diff: [], release: [], copy: [] };
  for (let trial = 0; trial < TRIALS; trial++) {
    // Written afresh: pages that an earlier fork left write-protected are quicker to capture.
    buffer.fill(trial + 1);
    const [captureMs, snap] = timed(() => snapshot.capture({ buffers: [buffer] }));
    buffer[trial] = 0;
    const [diffMs, changes] = timed(() => snap.diff(buffer));
    if (changes.length !== 1) throw new Error('The snapshot missed a write.');
    times.capture.push(captureMs);
    times.diff.push(diffMs);
    times.release.push(timed(() => snap.release())[0]);
    const [copyMs, copy] = timed(() => Buffer.from(buffer));
    times.copy.push(copyMs);
    free(copy);
    await sleep(200);
  }
  console.log(`A 1 GiB Buffer, median of ${TRIALS}`);
  for (const [name, values] of Object.entries(times)) show(name, median(values));
  showRatio(median(times.capture), median(times.copy));
}

/** The longest gap between the ticks of a 1 ms timer, and the time that the work took. */
async function stallOf(work) {
  let lastMs = performance.now();
  let stallMs = 0;
  const timer = setInterval(() => {
    stallMs = Math.max(stallMs, performance.now() - lastMs);
    lastMs = performance.now();
  }, 1);
  const startMs = performance.now();
  await work();
  const totalMs = performance.now() - startMs;
  await sleep(5);
  clearInterval(timer);
  return { stallMs, totalMs };
}

async function benchHeap() {
  const rows = [];
  while (process.memoryUsage().heapUsed < HEAP_BYTES) {
    for (let i = 0; i < 5000; i++) rows.push({ id: rows.length, values: new Array(50).fill(i) });
  }
  await sleep(1000);
  const folder = mkdtempSync(join(tmpdir(), 'forkmark-bench-'));
  const path = join(folder, 'bench.heapsnapshot');
  const runs = [];
  for (let run = 0; run < 3; run++)
    runs.push(await stallOf(() => snapshot.writeHeapSnapshot(path)));
  const builtIn = await stallOf(() => v8.writeHeapSnapshot(path));
  const worstMs = Math.max(...runs.map(({ stallMs }) => stallMs));
  console.log(`A 200 MB heap of ${rows.length} rows; the file has ${statSync(path).size} bytes`);
  show(`longest stall, from a clone (worst of ${runs.length})`, worstMs);
  show('time to the file, from a clone (median)', median(runs.map(({ totalMs }) => totalMs)));
  show('longest stall, v8.writeHeapSnapshot', builtIn.stallMs);
  showRatio(worstMs, builtIn.stallMs);
  rmSync(folder, { recursive: true });
}

// The heap goes first: a Buffer that V8 has yet to free would be part of its fork.
const chosen = process.argv.slice(2);
for (const [name, bench] of Object.entries({ heap: benchHeap, capture: benchCapture })) {
  if (chosen.length === 0 || chosen.includes(name)) await bench();
}
