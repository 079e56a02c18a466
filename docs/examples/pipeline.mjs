// A program with marks for the causal profiler. The main thread formats a batch, and then
// hashes while a Worker compresses. The next batch starts when both are done.
//
//   forkmark causal -- node docs/examples/pipeline.mjs [SECONDS]
import { pbkdf2Sync } from 'node:crypto';
import { once } from 'node:events';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { deflateSync } from 'node:zlib';
import { progress, region } from 'forkmark/causal';

const rows = Array.from({ length: 4000 }, (_, i) => ({ id: i, price: (i * 7919) % 1000 }));

if (isMainThread) {
  const worker = new Worker(new URL(import.meta.url));
  const endMs = performance.now() + 1000 * Number(process.argv[2] ?? 15);
  while (performance.now() < endMs) {
    const text = region('format', () => JSON.stringify(rows));
    worker.postMessage(text);
    region('hash', () => pbkdf2Sync('batch', 'salt', 10_000, 32, 'sha256'));
    await once(worker, 'message');
    progress('batch');
  }
  await worker.terminate();
  console.log('done');
} else {
  parentPort.on('message', (text) => {
    parentPort.postMessage(region('compress', () => deflateSync(text)).length);
  });
}
