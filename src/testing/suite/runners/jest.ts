// jest keeps its workers for many files, or uses none. Here each file gets one of jest's own.
import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { before } from '../../../base/intercept.js';
import { useAllCores } from '../cores.js';
import { refuse, refuseTestIsolation, refuseWatching, sayUnshared } from '../notices.js';
import type { Settings } from '../protocol.js';
import { interceptWorkers } from '../spawn.js';
import type { FileCall, JestSample } from './jest-worker.js';
import { requireVersion } from './version.js';

interface FarmOptions {
  readonly forkOptions: object;
  readonly setupArgs: unknown[];
}

/** The part of jest-worker's `Worker` that jest-runner uses. */
interface Farm {
  worker(call: FileCall): Promise<unknown>;
  getStdout(): Readable | null;
  getStderr(): Readable | null;
  end(): Promise<{ forceExited: boolean }>;
}

type NewFarm = new (path: string, options: object) => Farm;

const TEST_WORKER = /[\\/]jest-runner[\\/]build[\\/]testWorker\.js$/;
/** Tells a worker that runs tests from those that index files or instrument them. */
const WORKER_NAME = 'jest-test-worker';

/** The file whose worker is starting. */
let sample: JestSample | undefined;

class FarmPerFile implements Farm {
  private readonly busy = new Map<number, Farm>();
  private readonly endings: ReturnType<Farm['end']>[] = [];

  constructor(
    private readonly newFarm: (workerId: number) => Farm,
    private readonly setupArgs: unknown[],
    private readonly hasPreloads: boolean,
  ) {}

  getStdout = () => null;
  getStderr = () => null;

  worker(call: FileCall): Promise<unknown> {
    let workerId = 1;
    while (this.busy.has(workerId)) workerId++;
    sample = { call, setupArgs: this.setupArgs };
    const farm = this.newFarm(workerId);
    this.busy.set(workerId, farm);
    farm.getStdout()?.on('data', (text) => process.stdout.write(text));
    farm.getStderr()?.on('data', (text) => process.stderr.write(text));
    const result = farm.worker(this.hasPreloads ? withWarmModules(call) : call);
    const end = () => this.busy.delete(workerId) && this.endings.push(farm.end());
    result.then(end, end);
    return result;
  }

  async end() {
    for (const farm of this.busy.values()) this.endings.push(farm.end());
    this.busy.clear();
    const endings = await Promise.all(this.endings);
    return { forceExited: endings.some(({ forceExited }) => forceExited) };
  }
}

function withWarmModules(call: FileCall): FileCall {
  if (call.globalConfig.collectCoverage) {
    sayUnshared();
    return call;
  }
  const { config } = call;
  const runtime = require.resolve('./jest-runtime.js');
  return { ...call, config: { ...config, runtime, runtimeUnderForkmark: config.runtime } };
}

/** In jest's own process, a log after the end of a file fails the run by `process.exitCode`. */
function keepExitCodes(): void {
  subscribe('child_process', (event) => {
    const child = (event as { process: ChildProcess }).process;
    child.on('exit', (status) => {
      if (status && child.spawnargs[0] === WORKER_NAME) process.exitCode ||= status;
    });
  });
}

export function takeOver(settings: Settings, root: string): void {
  requireVersion(root, '29.0');
  if (settings.isolate === 'test') refuseTestIsolation('jest');
  useAllCores();
  const requireIn = ['jest-cli', '@jest/core', 'jest-runner'].reduce(
    (from, name) => createRequire(from.resolve(name)),
    createRequire(join(root, 'package.json')),
  );

  before(requireIn('./index.js').default.prototype, ['runTests'], (runner, args) => {
    const { watch, watchAll, detectOpenHandles } = Reflect.get(runner, '_globalConfig');
    if (watch || watchAll) refuseWatching();
    if (detectOpenHandles) refuse("--detectOpenHandles needs the tests in jest's own process.");
    const options = args[2] as { serial: boolean };
    if (options.serial) keepExitCodes();
    args[2] = { ...options, serial: false };
  });

  const workers: { Worker: NewFarm } = requireIn('jest-worker');
  const hasColor = () => createRequire(requireIn.resolve('jest-worker'))('supports-color').stdout;
  workers.Worker = new Proxy(workers.Worker, {
    construct(Worker, [path, options]: [string, FarmOptions]) {
      if (!TEST_WORKER.test(path)) return new Worker(path, options);
      const color = hasColor() ? { FORCE_COLOR: '1' } : {};
      const newFarm = (workerId: number) =>
        new Worker(path, {
          ...options,
          numWorkers: 1,
          enableWorkerThreads: false,
          idleMemoryLimit: undefined,
          forkOptions: {
            ...options.forkOptions,
            env: { ...process.env, ...color, JEST_WORKER_ID: String(workerId) },
            argv0: WORKER_NAME,
          },
        });
      return new FarmPerFile(newFarm, options.setupArgs, settings.preloads.length > 0);
    },
  });

  const recipe = {
    ...settings,
    runner: 'jest',
    entry: requireIn.resolve('./testWorker.js'),
  } as const;
  interceptWorkers((args) =>
    args[0] === WORKER_NAME ? { recipe, scriptAt: args.length - 1, sample } : undefined,
  );
}
