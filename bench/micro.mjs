// Micro-benchmarks of allocation, field access, the safepoint and the capture.
// Each heap is timed in a process of its own, so that V8 sees only one kind of accessor.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { availableCollectors, Heap } from 'forkmark';
import { Bench } from 'tinybench';
import { neverCollects } from '../dist/bench/results/roles.js';

/** Calls in one timed batch: a single call is far shorter than a reading of the clock. */
const BATCH = 10_000;

function addMutatorTasks(bench, heap) {
  const Pair = heap.shape('Pair', { left: 'ref', right: 'ref', weight: 'f64' });
  const { left, weight } = Pair.fields;
  const pairs = Int32Array.from({ length: BATCH }, () => heap.root(Pair.alloc()).ref);
  const sink = new Float64Array(1);
  bench.add('alloc and collect', () => {
    for (let i = 0; i < BATCH; i++) Pair.alloc();
    heap.safepoint();
  });
  bench.add(
    'get f64',
    () => {
      let sum = 0;
      for (let i = 0; i < BATCH; i++) sum += weight.get(pairs[i]);
      sink[0] = sum;
    },
    { beforeAll: () => heap.collectSync() },
  );
  bench.add('set ref', () => {
    for (let i = 1; i < BATCH; i++) left.set(pairs[i], pairs[i - 1]);
  });
  bench.add('safepoint', () => {
    for (let i = 0; i < BATCH; i++) heap.safepoint();
  });
}

function measure(collector, checked) {
  const heap = new Heap({ collector, checked, limit: '64MiB', auto: false });
  const calls = new Bench({ time: 200, warmupTime: 100, throws: true });
  addMutatorTasks(calls, heap);
  // By count, since a capture's own time is tiny beside that of the cycle around it.
  const captures = new Bench({ time: 0, iterations: 100, warmup: false, throws: true });
  captures.add('capture', () => ({ overriddenDuration: heap.collectSync().captureMs }));
  const medianMs = (task) => task.result.latency.p50;
  const row = Object.fromEntries([
    ...calls.runSync().map((task) => [`${task.name} (ns)`, (medianMs(task) * 1e6) / BATCH]),
    ...captures.runSync().map((task) => [`${task.name} (µs)`, medianMs(task) * 1000]),
  ]);
  heap.close();
  return row;
}

const [collector, mode] = process.argv.slice(2);
if (collector) {
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toPrecision(2)) : value);
  console.log(JSON.stringify(measure(collector, mode === 'checked'), rounded));
} else {
  const collectors = availableCollectors().filter((collector) => !neverCollects({ collector }));
  const heaps = [...collectors.map((name) => [name, 'unchecked']), ['stw', 'checked']];
  const inChild = (args) =>
    JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), ...args]));
  console.table(Object.fromEntries(heaps.map((args) => [args.join(', '), inChild(args)])));
}
