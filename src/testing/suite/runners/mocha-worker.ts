// A worker runs the user's own mocha command, on its share of the files. In place of a reporter's
// text, it sends the events and the tests' output to mocha's own process.
import { writeSync } from 'node:fs';
import * as timers from 'node:timers';
import { serialize } from 'node:v8';
import { before, replaceMethod } from '../../../base/intercept.js';
import { packThrown } from '../../../snapshot/run/thrown.js';
import { ASSIGNMENT_VARIABLE } from '../protocol.js';
import type {
  Assignment,
  FileRecord,
  Message,
  Mocha,
  MochaClass,
  Node,
  NodeRecord,
  Runner,
  Suite,
} from './mocha-protocol.js';
import { FIELDS, MESSAGES_FD, requireOfMocha } from './mocha-protocol.js';

const EVENTS = [
  'suite',
  'suite end',
  'test',
  'test end',
  'hook',
  'hook end',
  'pass',
  'fail',
  'pending',
  'retry',
];
const HOOKS = ['beforeAll', 'beforeEach', 'afterEach', 'afterAll'];

const MOST_PENDING_MS = 300;
const POLL_MS = 5;
/** Servers and the standard streams wait for nothing that a test has begun. */
const IDLE_RESOURCE = /^(TCPServer|PipeServer|Pipe|TTY)Wrap$/;

// Taken now, because a test may replace them.
const [write, stringify, { setTimeout }] = [writeSync, JSON.stringify, timers];

const ids = new Map<Node, string>();

function send(message: Message): void {
  const bytes = Buffer.from(`${stringify(message)}\n`);
  for (let at = 0; at < bytes.length; ) at += write(MESSAGES_FD, bytes, at);
}

/** What mocha's process has printed already is held back, unless the worker ends before it gets further. */
function forwardOutput(): () => void {
  let held: Message[] | undefined = [];
  for (const stream of ['stdout', 'stderr'] as const) {
    const forward = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      const encoding = rest.find((arg) => typeof arg === 'string') as BufferEncoding | undefined;
      const bytes = typeof chunk === 'string' ? Buffer.from(chunk, encoding) : Buffer.from(chunk);
      const message: Message = { kind: 'output', stream, base64: bytes.toString('base64') };
      if (held) held.push(message);
      else send(message);
      const done = rest.find((arg) => typeof arg === 'function');
      if (done) queueMicrotask(() => done(null));
      return true;
    };
    Object.assign(process[stream], { write: forward });
  }
  process.on('exit', () => held?.forEach(send));
  return () => {
    held = undefined;
  };
}

function idOf(node: Node): string {
  const original = node.retriedTest?.() ?? node;
  // A hook has no id yet, and nor has a test that another has added.
  if (!ids.has(original)) ids.set(original, `${process.pid}+${ids.size}`);
  return ids.get(original) as string;
}

const isSuite = (node: Node): node is Suite => 'suites' in node;

const recordOf = (node: Node): NodeRecord => ({
  id: idOf(node),
  parentId: node.parent && idOf(node.parent),
  kind: isSuite(node) ? 'suite' : node.type === 'test' ? 'test' : 'hook',
  fields: Object.fromEntries(FIELDS.map((field) => [field, node[field]])),
  testId: node.type === 'hook' && node.ctx?.currentTest ? idOf(node.ctx.currentTest) : undefined,
});

/** In the order in which mocha runs them. */
const nodesUnder = (suite: Suite): Node[] => [
  ...suite.tests,
  ...suite.suites.flatMap((child) => [child, ...nodesUnder(child)]),
];

/** Gives ids to what each file adds to the root as it loads. The map has each file's tests. */
function watchLoading(root: Suite) {
  const files = new Map<string, { hasRootHooks: boolean; tests: Node[] }>();
  const countHooks = () => HOOKS.reduce((sum, name) => sum + root.getHooks(name).length, 0);
  let [hooks, tests, suites] = [0, 0, 0];
  ids.set(root, '');
  root.on('pre-require', () => {
    [hooks, tests, suites] = [countHooks(), root.tests.length, root.suites.length];
  });
  root.on('post-require', (_global, path: string) => {
    const added = nodesUnder({
      tests: root.tests.slice(tests),
      suites: root.suites.slice(suites),
    } as Suite);
    for (const [at, node] of added.entries()) ids.set(node, `${path}#${at}`);
    files.set(path, {
      hasRootHooks: countHooks() > hooks,
      tests: added.filter((node) => !isSuite(node)),
    });
  });
  return files;
}

type LoadedFiles = ReturnType<typeof watchLoading>;

function reportFound(root: Suite, loaded: LoadedFiles): never {
  if (root.hasOnly()) root.filterOnly();
  const nodes = new Set(nodesUnder(root));
  const files = [...loaded].map(([path, { hasRootHooks, tests }]): FileRecord => {
    const testIds = tests.filter((test) => nodes.has(test)).map(idOf);
    return { path, hasRootHooks, count: tests.length, testIds };
  });
  send({ kind: 'found', files, nodes: [...nodes].map(recordOf) });
  // No test has run, so the files' own checks at exit do not apply.
  return process.removeAllListeners('exit').exit(0);
}

function keepOnly(suite: Suite, tests: ReadonlySet<Node>): void {
  Object.assign(suite, { _onlyTests: [], _onlySuites: [] });
  suite.tests = suite.tests.filter((test) => tests.has(test));
  for (const child of suite.suites) keepOnly(child, tests);
}

function selectTests(root: Suite, loaded: LoadedFiles, { path, count, testIds }: Assignment): void {
  const tests = loaded.get(path)?.tests ?? [];
  if (tests.length !== count) {
    throw new Error(
      `${path} defines ${tests.length} tests by itself, but ${count} after the other files, so it cannot be isolated.`,
    );
  }
  keepOnly(root, new Set(tests.filter((test) => testIds?.includes(idOf(test)) ?? true)));
}

/**
 * In one process, work that a test has left pending fails the run while later tests go on. Under
 * `--exit` a worker would end first, so it waits a moment for that work.
 */
function afterPendingWork(then: () => void, leftMs = MOST_PENDING_MS): void {
  const isPending = process.getActiveResourcesInfo().some((kind) => !IDLE_RESOURCE.test(kind));
  if (isPending && leftMs > 0)
    setTimeout(afterPendingWork, POLL_MS, then, leftMs - POLL_MS).unref();
  else then();
}

const forwarderFor = ({ isLast }: Assignment) =>
  class Forwarder {
    private readonly waits: boolean;

    constructor(runner: Runner, options: { readonly exit?: boolean }) {
      this.waits = options.exit === true && !isLast;
      for (const name of EVENTS) {
        runner.on(name, (node: Node, thrown?: unknown) => {
          const error = thrown === undefined ? undefined : serialize(packThrown(thrown));
          send({ kind: 'event', name, node: recordOf(node), error: error?.toString('base64') });
        });
      }
    }

    /** The failures have been sent, so any other status than 0 tells of something else. */
    done(_failures: number, exit: (status: number) => void): void {
      send({ kind: 'end' });
      if (this.waits) afterPendingWork(() => exit(0));
      else exit(0);
    }
  };

export async function warmUp(root: string): Promise<void> {
  for (const name of ['lib/cli/options', 'lib/cli/run']) requireOfMocha(root, name);
}

export function beforeScript(): void {
  const { root, assignment }: { root: string; assignment?: Assignment } = JSON.parse(
    process.env[ASSIGNMENT_VARIABLE] as string,
  );
  delete process.env[ASSIGNMENT_VARIABLE];
  const releaseOutput = forwardOutput();
  const { prototype } = requireOfMocha<MochaClass>(root, 'lib/mocha');
  const originals = Object.getOwnPropertyDescriptors(prototype);
  replaceMethod(
    prototype,
    'loadFilesAsync',
    (load) =>
      async function (this: Mocha, ...args) {
        // A test may run a Mocha of its own.
        Object.defineProperties(prototype, originals);
        const loaded = watchLoading(this.suite);
        if (assignment === undefined) releaseOutput();
        else this.files = [...assignment.files];
        await load.apply(this, args);
        if (assignment === undefined) reportFound(this.suite, loaded);
        selectTests(this.suite, loaded, assignment);
        this._reporter = forwarderFor(assignment);
        Object.assign(this.options, { enableGlobalSetup: false, enableGlobalTeardown: false });
        before(this, ['run'], releaseOutput);
      },
  );
}
