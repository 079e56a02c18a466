import { syncBuiltinESMExports } from 'node:module';
import type { Worker, WorkerOptions } from 'node:worker_threads';

const threads: { Worker: typeof Worker } = require('node:worker_threads');

/** Lets `create` stand between the program and every `new Worker`, subclasses included. */
export function interceptWorkers(
  create: (
    options: WorkerOptions | undefined,
    proceed: (options?: WorkerOptions) => Worker,
  ) => Worker,
): void {
  threads.Worker = new Proxy(threads.Worker, {
    construct: (target, [file, options], newTarget) =>
      create(options, (chosen) => Reflect.construct(target, [file, chosen], newTarget)),
  });
  syncBuiltinESMExports();
}
