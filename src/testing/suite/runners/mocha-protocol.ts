// mocha's objects, as far as forkmark uses them, and what a worker tells mocha's own process.
import type { EventEmitter } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** A suite, a test or a hook. */
export interface Node {
  title: string;
  type?: string;
  file?: string;
  parent?: Suite;
  pending: boolean;
  state?: string;
  duration?: number;
  body?: string;
  originalTitle?: string;
  ctx?: { currentTest?: Node };
  _slow: number;
  _timeout: number;
  _currentRetry?: number;
  fullTitle(): string;
  retriedTest?(): Node | undefined;
}

export interface Suite extends Node, EventEmitter {
  tests: Node[];
  suites: Suite[];
  _onlyTests: Node[];
  _onlySuites: Suite[];
  _bail: boolean;
  addTest(test: Node): void;
  getHooks(name: string): Node[];
  hasOnly(): boolean;
  filterOnly(): void;
}

export interface Runner extends EventEmitter {
  total: number;
  failures: number;
  _grep: RegExp;
  _invert?: boolean;
}

export interface Mocha {
  files: string[];
  readonly suite: Suite;
  readonly options: {
    readonly watch?: boolean;
    readonly delay?: boolean;
    readonly parallel?: boolean;
    readonly jobs?: number;
    readonly file?: readonly string[];
  };
  _reporter: unknown;
  _runnerClass: unknown;
  lazyLoadFiles(lazy: boolean): void;
}

export interface MochaClass {
  readonly prototype: Mocha;
  readonly Runner: new (...args: unknown[]) => Runner;
  readonly Suite: { create(parent: Suite, title: string): Suite };
  readonly Test: new (title: string) => Node;
  readonly Hook: new (title: string) => Node;
}

/** The fields that reporters read. */
export const FIELDS = [
  'title',
  'originalTitle',
  'file',
  'pending',
  'state',
  'duration',
  'body',
  '_slow',
  '_timeout',
  '_currentRetry',
] as const;

export interface NodeRecord {
  /** The same in every worker. The root's is empty. */
  readonly id: string;
  readonly parentId: string | undefined;
  readonly kind: 'suite' | 'test' | 'hook';
  readonly fields: Partial<Node>;
  /** For a hook: the test that it runs for. */
  readonly testId?: string;
}

export interface FileRecord {
  readonly path: string;
  readonly hasRootHooks: boolean;
  /** How many tests it defines, and the ids of those that `.only` leaves. */
  readonly count: number;
  readonly testIds: readonly string[];
}

/** A worker without an assignment loads every file, and runs nothing. */
export interface Assignment {
  /** The files to load, in order. */
  readonly files: readonly string[];
  readonly path: string;
  readonly count: number;
  /** Null for all of the tests of `path`. */
  readonly testIds: readonly string[] | null;
  /** Whether the run ends with it. */
  readonly isLast?: boolean;
}

export type Message =
  | { readonly kind: 'found'; readonly files: FileRecord[]; readonly nodes: NodeRecord[] }
  | { readonly kind: 'output'; readonly stream: 'stdout' | 'stderr'; readonly base64: string }
  /** `error` is a PackedThrow in V8's serialization, as base64. */
  | {
      readonly kind: 'event';
      readonly name: string;
      readonly node: NodeRecord;
      readonly error?: string;
    }
  | { readonly kind: 'end' };

export const MESSAGES_FD = 3;

/** Loads a CommonJS file of mocha's, whose extension depends on the version. */
export function requireOfMocha<Exports>(root: string, name: string): Exports {
  const path = join(root, `${name}.cjs`);
  return require(existsSync(path) ? path : join(root, `${name}.js`));
}
