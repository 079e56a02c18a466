// Two threads that meet after every step. The arguments are each one's work, and how long to run.
import { setFlagsFromString } from 'node:v8';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { progress, region } from 'forkmark/causal';
import { timeSteps } from './time-steps.mjs';

const [STARTED, FINISHED] = [0, 1];

function work(rounds) {
  let state = 1;
  for (let i = 0; i < rounds; i++) state = (Math.imul(state, 1103515245) + 12345) ^ (state >>> 7);
  return state;
}

function announce(cells, index, step) {
  Atomics.store(cells, index, step);
  Atomics.notify(cells, index);
}

if (isMainThread) {
  // Otherwise `work` may be compiled anew thousands of steps in, and change its speed mid-run.
  setFlagsFromString('--no-turbo-inlining');
  const { critical, other, seconds } = JSON.parse(process.argv[2]);
  const cells = new Int32Array(new SharedArrayBuffer(16));
  new Worker(new URL(import.meta.url), { workerData: { cells, other } }).unref();
  let step = 0;
  timeSteps(seconds, () => {
    announce(cells, STARTED, ++step);
    cells[2] ^= region('critical', () => work(critical));
    Atomics.wait(cells, FINISHED, step - 1);
    progress('step');
  });
} else {
  const { cells, other } = workerData;
  for (let step = 1; ; step++) {
    Atomics.wait(cells, STARTED, step - 1);
    cells[3] ^= region('non-critical', () => work(other));
    announce(cells, FINISHED, step);
  }
}
