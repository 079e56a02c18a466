// vitest's default pool starts a process for each file by itself.
import type { ChildProcess, ForkOptions } from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { before, replaceMethod } from '../../../base/intercept.js';
import { useAllCores } from '../cores.js';
import { refuse, refuseWatching, sayUnshared } from '../notices.js';
import type { Settings } from '../protocol.js';
import { interceptWorkers } from '../spawn.js';
import { requireVersion } from './version.js';
import { isRequest } from './vitest-messages.js';
import { awaitPreloads } from './vitest-patience.js';
import { WorkerPerTest } from './vitest-per-test.js';

const POOL_ENTRY = /[\\/]vitest[\\/]dist[\\/]workers[\\/](\w+)\.js$/;

/** Refuses any pool but `forks`. */
function isPoolEntry(script: unknown): boolean {
  const pool = POOL_ENTRY.exec(String(script))?.[1];
  if (pool === undefined || pool === 'forks') return pool !== undefined;
  return refuse(`vitest's pool '${pool}' has no process for each file. Give vitest --pool=forks.`);
}

function checkStart(message: unknown, { isolate, preloads }: Settings): void {
  if (!isRequest(message, 'start')) return;
  const { config } = message.context;
  if (!config.isolate) refuse('vitest is set to share a process between files. Give it --isolate.');
  if (isolate === 'test' && config.bail) refuse("--isolate test cannot honour vitest's `bail`.");
  if (config.coverage.enabled && preloads.some(({ isPackage }) => !isPackage)) sayUnshared();
}

export function takeOver(settings: Settings, root: string): void {
  requireVersion(root, '4.1');
  useAllCores();
  const threads = require('node:worker_threads');
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, args, newTarget) {
      isPoolEntry(args[0]);
      return Reflect.construct(Worker, args, newTarget);
    },
  });
  replaceMethod(require('node:child_process'), 'fork', (fork) => (...args) => {
    if (!isPoolEntry(args[0])) return fork(...args);
    if ((args[2] as ForkOptions).env?.VITEST_MODE === 'WATCH') refuseWatching();
    const start = () => fork(...args) as ChildProcess;
    const worker = settings.isolate === 'test' ? new WorkerPerTest(start) : start();
    if (settings.preloads.length > 0) awaitPreloads(worker);
    before(worker, ['send'], (_, [message]) => checkStart(message, settings));
    return worker;
  });
  syncBuiltinESMExports();

  const recipe = { ...settings, runner: 'vitest', entry: join(root, 'dist/worker.js') } as const;
  interceptWorkers((args) =>
    isPoolEntry(args.at(-1)) ? { recipe, scriptAt: args.length - 1 } : undefined,
  );
}
