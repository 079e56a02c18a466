// `--isolate test` under vitest. To vitest this is the one process of a file. Behind it, one worker
// collects the file's tests, and then one more runs each test alone, by vitest's own filter.
import type { ChildProcess } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import type { SnapshotResult } from './vitest-merge.js';
import { Merger, type RunnableTest, runnableTests, snapshotCount } from './vitest-merge.js';
import type { Call, Requests, Response, Task, TaskEvent, TaskPack } from './vitest-messages.js';
import { isCall, isRequest, isResponse } from './vitest-messages.js';

/** Gives the arguments with which a worker's call is to reach vitest, or null to keep it back. */
type Sieve = (call: Call) => unknown[] | null;

const STOP = { __vitest_worker_request__: true, type: 'stop' };
const SAID_AGAIN = [
  'onQueued',
  'onCollected',
  'onUserConsoleLog',
  'onUnhandledError',
  'onAfterSuiteRun',
];
const REMEDY = 'Run this file with --isolate file.';

const testsText = (tests: readonly RunnableTest[]) => tests.map(({ id }) => id).join();

export class WorkerPerTest extends EventEmitter {
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  exitCode: number | null = null;
  private worker: ChildProcess;
  private start: Requests['start'] | undefined;
  /** Set while the passes are under way. At other times every message goes straight through. */
  private sieve: Sieve | undefined;
  private onResponse: ((response: Response) => void) | undefined;
  private isKilled = false;

  constructor(private readonly fork: () => ChildProcess) {
    super();
    this.worker = this.newWorker();
  }

  get pid(): number | undefined {
    return this.worker.pid;
  }

  send(message: object): void {
    if (isRequest(message, 'start')) this.start = message;
    if (isRequest(message, 'run'))
      this.runFile(message).catch((error) => this.emit('error', error));
    else if (this.worker.connected) this.worker.send(message);
  }

  kill(signal?: NodeJS.Signals): void {
    this.isKilled = true;
    this.worker.kill(signal);
  }

  private newWorker(): ChildProcess {
    const worker = this.fork();
    worker.stdout?.pipe(this.stdout, { end: false });
    worker.stderr?.pipe(this.stderr, { end: false });
    worker.on('error', (error) => worker === this.worker && this.emit('error', error));
    worker.on('message', (message) => worker === this.worker && this.hear(message));
    return worker.on('exit', (status, signal) => {
      if (worker !== this.worker) return;
      this.exitCode = status ?? 1;
      this.emit('exit', status, signal);
    });
  }

  private hear(message: unknown): void {
    if (isResponse(message) && this.onResponse) this.onResponse(message);
    else if (isCall(message) && this.sieve) this.relay(message, this.sieve(message));
    else this.emit('message', message);
  }

  private relay(call: Call, args: ReturnType<Sieve>): void {
    if (args !== null) this.emit('message', { ...call, a: args });
    else if (call.i !== undefined) this.worker.send({ t: 's', i: call.i });
  }

  /** Never settles if the worker dies, which vitest learns from the `exit` event. */
  private async ask(request: object): Promise<Response> {
    const response = await new Promise<Response>((resolve) => {
      this.onResponse = resolve;
      this.worker.send(request);
    });
    this.onResponse = undefined;
    return response;
  }

  /** Ends the worker, and starts the next. Resolves to the errors of both steps. */
  private async replaceWorker(writesSnapshots: boolean): Promise<unknown[]> {
    const stopped = await this.ask(STOP);
    if (this.isKilled) return new Promise(() => {});
    const old = this.worker;
    this.worker = this.newWorker();
    old.kill('SIGKILL');
    await once(old, 'exit');
    const { context } = this.start as Requests['start'];
    const snapshotOptions = { ...context.config.snapshotOptions, updateSnapshot: 'none' };
    const config = writesSnapshots ? context.config : { ...context.config, snapshotOptions };
    const started = await this.ask({ ...this.start, context: { ...context, config } });
    return [stopped.error, started.error];
  }

  private async runFile(run: Requests['run']): Promise<void> {
    const withheld: Call[] = [];
    this.sieve = (call) => (SAID_AGAIN.includes(call.m) && withheld.push(call) ? null : call.a);
    await this.ask({ ...run, type: 'collect' });
    const [file] = (withheld.find(({ m }) => m === 'onCollected')?.a[0] ?? []) as Task[];
    const tests = file === undefined ? [] : runnableTests(file);
    const errors: unknown[] = [];
    if (tests.length <= 1) {
      errors.push(...(await this.replaceWorker(true)));
      this.sieve = undefined;
      errors.push((await this.ask(run)).error);
    } else {
      // Without an id, a call gets no answer.
      for (const call of withheld.filter(({ m }) => m === 'onQueued' || m === 'onCollected')) {
        this.emit('message', { ...call, i: undefined });
      }
      errors.push(...(await this.runEach(run, new Merger(file), tests)));
      this.sieve = undefined;
    }
    const error = errors.find(Boolean);
    this.emit('message', { __vitest_worker_response__: true, type: 'testfileFinished', error });
  }

  private async runEach(run: Requests['run'], merger: Merger, tests: readonly RunnableTest[]) {
    const [file] = run.context.files;
    const source = readFileSync(file.filepath);
    const errors: unknown[] = [];
    for (const [pass, test] of tests.entries()) {
      // vitest would put further inline snapshots where their calls were before the first moved them.
      const isRewritten = !readFileSync(file.filepath).equals(source);
      if (isRewritten) merger.fail(`--isolate test cannot write inline snapshots. ${REMEDY}`);
      // The snapshots of tests with one name are numbered across them all.
      const hasNamesake = tests.some((other) => other !== test && other.fullName === test.fullName);
      errors.push(...(await this.replaceWorker(!isRewritten && !hasNamesake)));
      this.sieve = ({ m: method, a: args }) => {
        if (method === 'onTaskUpdate')
          return merger.filter(pass, ...(args as [TaskPack[], TaskEvent[]]));
        if (
          method === 'onCollected' &&
          testsText(runnableTests((args[0] as Task[])[0])) !== test.id
        ) {
          const message = `${file.filepath} defines other tests each time that it is loaded. ${REMEDY}`;
          errors.push({ name: 'Error', message });
        }
        if (method === 'onQueued' || method === 'onCollected') return null;
        // vitest keeps one result of coverage for each list of files.
        if (method === 'onAfterSuiteRun') return [{ ...(args[0] as object), testFiles: [test.id] }];
        if (method !== 'snapshotSaved') return args;
        if (hasNamesake && snapshotCount(args[0] as SnapshotResult) > 0) {
          merger.fail(
            `--isolate test cannot tell apart the snapshots of the tests named '${test.fullName}'. ${REMEDY}`,
          );
        }
        merger.addSnapshots(args[0] as SnapshotResult);
        return pass === tests.length - 1 ? [merger.snapshots] : null;
      };
      const context = { ...run.context, files: [{ ...file, testIds: [test.id] }] };
      errors.push((await this.ask({ ...run, context })).error);
    }
    return errors;
  }
}
