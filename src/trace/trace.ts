import { basename, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { getEnvironmentData, isMainThread, setEnvironmentData } from 'node:worker_threads';
import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { checkOptionNames } from '../base/names.js';
import { observers } from './observer.js';
import { TraceObserver } from './trace-observer.js';

export interface TraceOptions {
  /** The name of this process in the trace. By default, its title and script. */
  readonly processName?: string;
}

export interface Trace extends Disposable {
  readonly path: string;
  /** Writes what is buffered and stops tracing this thread. Exiting does the same. */
  close(): void;
}

/** The key under which a thread hands its trace's path to the Workers that it starts. */
const INHERITED_PATH = 'forkmark.trace';

let environmentRead = false;
const tracedPaths = new Set<string>();

function defaultProcessName(): string | undefined {
  const title = basename(process.title);
  // A Worker's argv names its own script, and its name would replace the main thread's.
  if (!isMainThread) return getEnvironmentData(INHERITED_PATH) === undefined ? title : undefined;
  return `${title} ${basename(process.argv[1] ?? '')}`.trim();
}

function pathOf(file: unknown): string {
  if (file instanceof URL && file.protocol === 'file:') return fileURLToPath(file);
  if (typeof file === 'string' && file !== '') return resolve(file);
  throw new InvalidArgumentError(`startTrace takes the path of a file, not ${describe(file)}.`);
}

/**
 * Writes trace events for every heap of this thread, and of the Workers that it starts from now on.
 * The file is replaced, unless another thread or process is tracing into it: then they share it.
 */
export function startTrace(file: string | URL, options: TraceOptions = {}): Trace {
  checkOptionNames('startTrace', options, ['processName']);
  const path = pathOf(file);
  if (tracedPaths.has(path)) {
    throw new InvalidArgumentError(`This thread is already tracing into ${path}.`);
  }
  const observer = new TraceObserver(path, options.processName ?? defaultProcessName());
  const flush = () => observer.file.flush();
  tracedPaths.add(path);
  observers.add(observer);
  setEnvironmentData(INHERITED_PATH, path);
  process.on('exit', flush);

  const close = () => {
    if (!observers.delete(observer)) return;
    tracedPaths.delete(path);
    setEnvironmentData(INHERITED_PATH, [...tracedPaths].at(-1) ?? '');
    process.off('exit', flush);
    observer.file.close();
  };
  return { path, close, [Symbol.dispose]: close };
}

/** Starts the trace that the parent thread or `FORKMARK_TRACE` asks for. Every new heap calls it. */
export function traceFromEnvironment(): void {
  if (environmentRead) return;
  const file = getEnvironmentData(INHERITED_PATH) || process.env.FORKMARK_TRACE;
  if (file && !tracedPaths.has(pathOf(file))) startTrace(pathOf(file));
  environmentRead = true;
}
