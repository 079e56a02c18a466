// What snapshots cost, against doing without them.
//
//   node bench/snapshots.mjs [capture] [restore] [heap]
//
// For `restore` without a write watch, set FORKMARK_ADDON to the portable build.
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

/** Each round writes to other pages, so none is spared its fault by the round before. */
function benchRestore() {
  const [pages, rounds] = [100, 9];
  const buffer = Buffer.alloc(BUFFER_BYTES / 2, 1);
  const saved = Buffer.from(buffer);
  const copyMs = median(Array.from({ length: rounds }, () => timed(() => buffer.set(saved))[0]));
  const snap = snapshot.capture({ buffers: [buffer] });
  const times = { diff: [], restore: [] };
  for (let round = 0; round < 2 * rounds; round++) {
    for (let i = 0; i < pages; i++) buffer[(i * 1300 + round * 7) * 4096] = 2;
    const name = round < rounds ? 'restore' : 'diff';
    times[name].push(timed(() => snap[name](buffer))[0]);
    if (name === 'diff') snap.restore();
    if (!buffer.equals(saved)) throw new Error('The snapshot missed a write.');
  }
  snap.release();
  console.log(`${pages} pages written in a 512 MiB Buffer, median of ${rounds}`);
  show('plain copy', copyMs);
  const figures = {
    'first restore': times.restore[0],
    restore: median(times.restore),
    diff: median(times.diff),
  };
  for (const [name, ms] of Object.entries(figures))
    show(`${name}: ${(ms / copyMs).toFixed(3)} of a copy`, ms);
  for (const each of [buffer, saved]) free(each);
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
for (const [name, bench] of Object.entries({
  heap: benchHeap,
  restore: benchRestore,
  capture: benchCapture,
})) {
  if (chosen.length === 0 || chosen.includes(name)) await bench();
}
