// What vitest's process and its workers say to each other, as far as forkmark reads it.

export interface TaskResult {
  readonly state: string;
  readonly duration?: number;
  readonly errors?: readonly { readonly name?: string; readonly message: string }[];
}

export interface Task {
  readonly id: string;
  readonly name: string;
  readonly type: 'suite' | 'test';
  readonly mode: string;
  readonly result?: TaskResult;
  readonly tasks?: readonly Task[];
}

export type TaskPack = [id: string, result: TaskResult | undefined, meta: object];
export type TaskEvent = [id: string, event: string, data: unknown];

interface WorkerConfig {
  readonly isolate: boolean;
  readonly bail?: number;
  readonly coverage: { readonly enabled: boolean };
  readonly snapshotOptions: object;
}

export interface Requests {
  start: { readonly context: { readonly config: WorkerConfig } };
  run: { readonly context: { readonly files: readonly { readonly filepath: string }[] } };
  stop: object;
}

export interface Response {
  readonly __vitest_worker_response__: true;
  readonly type: 'started' | 'testfileFinished' | 'stopped';
  readonly error?: unknown;
}

/** A remote call has an id, a method and arguments. Its answer has the id and a result. */
export interface Call {
  readonly t: 'q';
  readonly i?: string;
  readonly m: string;
  readonly a: unknown[];
}

export const isRequest = <Type extends keyof Requests>(
  message: unknown,
  type: Type,
): message is Requests[Type] => {
  const { __vitest_worker_request__: marked, type: actual } = Object(message);
  return marked === true && actual === type;
};

export const isResponse = (message: unknown): message is Response =>
  Object(message).__vitest_worker_response__ === true;

export const isCall = (message: unknown): message is Call => Object(message).t === 'q';
