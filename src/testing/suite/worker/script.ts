// Does in a worker what Node does between its start and its script.
import { createRequire, Module } from 'node:module';
import { join, resolve } from 'node:path';
import { setImmediate } from 'node:timers';
import type { Job, Recipe, WorkerSide } from '../protocol.js';
import { importFrom, latePreloads, loadPreload } from './preload.js';

/** Node's status for a top-level `await` that never ends. */
export const UNFINISHED = 13;

export const workerSideOf = ({ runner }: Recipe): WorkerSide =>
  runner === 'node' ? {} : require(`../runners/${runner}-worker.js`);

function openChannel(env: Record<string, string>): void {
  const { NODE_CHANNEL_FD: fd, NODE_CHANNEL_SERIALIZATION_MODE: mode = 'json' } = env;
  if (fd === undefined) return;
  delete env.NODE_CHANNEL_FD;
  delete env.NODE_CHANNEL_SERIALIZATION_MODE;
  require('node:child_process')._forkChild(Number(fd), mode);
}

/** Resolves once the script has begun. */
export async function runScript(recipe: Recipe, job: Job): Promise<void> {
  const env = { ...job.env };
  // A fresh process that the runner started itself has its channel already.
  if (process.send === undefined) openChannel(env);
  Object.assign(process.env, env);
  process.execArgv.splice(0, Infinity, ...job.execArgv);
  process.argv.splice(1, Infinity, resolve(job.script), ...job.args);
  process.mainModule = undefined;
  const folder = process.cwd();
  for (const name of job.requires) createRequire(join(folder, '_'))(name);
  for (const name of job.imports) await importFrom(folder, name);
  for (const preload of latePreloads(recipe)) await loadPreload(preload, recipe);
  workerSideOf(recipe).beforeScript?.(job);
  // Outside a promise job, so that what the script throws is an uncaught exception.
  await new Promise<void>((begun) =>
    setImmediate(() => {
      begun();
      Module.runMain();
    }),
  );
}
