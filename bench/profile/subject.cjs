// The programs that accuracy.mjs profiles. Each prints its own account of its time, as JSON.
const { isMainThread, Worker } = require('node:worker_threads');
const { threadCpuNs } = require('../../dist/native/system.js').nativeSystem();

const RUN_MS = 1500;
const cell = new Int32Array(new SharedArrayBuffer(4));
const cpuMs = { first: 0, second: 0 };

function compute(steps) {
  let x = 1;
  for (let i = 0; i < steps; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7);
  cpuMs.checksum = x;
}

function first(steps) {
  const beforeNs = threadCpuNs();
  compute(steps);
  cpuMs.first += (threadCpuNs() - beforeNs) / 1e6;
}

function second(steps) {
  const beforeNs = threadCpuNs();
  compute(steps);
  cpuMs.second += (threadCpuNs() - beforeNs) / 1e6;
}

function sleeper(ms) {
  Atomics.wait(cell, 0, 0, ms);
}

function repeat(round) {
  const beganMs = performance.now();
  let rounds = 0;
  for (; performance.now() - beganMs < RUN_MS; rounds++) round();
  console.log(JSON.stringify({ ...cpuMs, roundsPerMs: rounds / (performance.now() - beganMs) }));
}

const scenarios = {
  asleep() {
    new Worker(__filename).unref();
    repeat(() => first(1e6));
  },
  ratio: () =>
    repeat(() => {
      first(3e6);
      second(1e6);
    }),
  // The hard case: `second` runs only in bursts between sleeps, and the two do equal work.
  bursts: (steps, sleepMs) =>
    repeat(() => {
      first(10 * steps);
      for (let i = 0; i < 10; i++) {
        sleeper(sleepMs);
        second(steps);
      }
      sleeper(sleepMs);
    }),
};

if (isMainThread) scenarios[process.argv[2]](...process.argv.slice(3).map(Number));
else sleeper(Infinity);
