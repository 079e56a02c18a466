// mocha runs all files in one process. Its parallel mode would not do: there a root hook serves
// only its own file, `.only` is an error, and the order of the report changes from run to run. So:
//
// 1. One worker loads every file, as mocha does, and says what it has found.
// 2. A worker for each file or test loads that file, and those that set up the others.
// 3. mocha's own process runs the global fixtures and the reporter, which gets the events in order.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { replaceMethod } from '../../../base/intercept.js';
import { readJsonLines } from '../lines.js';
import { refuse, refuseWatching, sayOnce, sayUnsharedUnderNyc } from '../notices.js';
import { ASSIGNMENT_VARIABLE, type Settings } from '../protocol.js';
import { interceptWorkers } from '../spawn.js';
import type { FileRecord, Mocha, MochaClass, Runner } from './mocha-protocol.js';
import { MESSAGES_FD, requireOfMocha } from './mocha-protocol.js';
import { printOutput, Replay, Tree } from './mocha-replay.js';
import { runShares, type StartWorker } from './mocha-shares.js';
import { requireVersion } from './version.js';

function workerStarter(root: string, { options }: Mocha): StartWorker {
  const flags = options.parallel ? ['--no-parallel', '--forbid-only'] : [];
  return (assignment, hear) => {
    const env = { ...process.env, [ASSIGNMENT_VARIABLE]: JSON.stringify({ root, assignment }) };
    const args = [...process.execArgv, ...process.argv.slice(1), ...flags];
    const child = spawn(process.execPath, args, {
      env,
      stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
    });
    const messages = child.stdio[MESSAGES_FD] as Readable;
    readJsonLines(messages, hear);
    const failure = Promise.all([
      once(child, 'exit'),
      finished(messages, { writable: false }),
    ]).then(([[status, signal]]) => signal ?? (status === 0 ? undefined : `status ${status}`));
    return { child, failure };
  };
}

async function findTests(start: StartWorker, tree: Tree): Promise<FileRecord[]> {
  let files: FileRecord[] | undefined;
  const { child, failure } = start(undefined, (message) => {
    printOutput(message);
    if (message.kind !== 'found') return;
    files = message.files;
    for (const node of message.nodes) tree.update(node);
  });
  const how = await failure;
  if (files !== undefined) return files;
  // With status 1, mocha has told what it could not load.
  if (child.exitCode !== 1)
    sayOnce(`Loading the test files ended their process, with ${how ?? 'status 0'}.`);
  return process.exit(child.exitCode || 1);
}

function divide(
  found: FileRecord[],
  { options }: Mocha,
  isolate: Settings['isolate'],
  matches: (id: string) => boolean,
) {
  const first = new Set(options.file?.map((file) => resolve(file)));
  const setsUp = ({ path, hasRootHooks, count }: FileRecord) =>
    !options.parallel && (hasRootHooks || count === 0 || first.has(path));
  return found.flatMap(({ path, count, testIds }) => {
    const files = found
      .filter((file) => file.path === path || setsUp(file))
      .map((file) => file.path);
    const wanted = testIds.filter(matches);
    const groups =
      isolate === 'test' ? wanted.map((id) => [id]) : wanted.length > 0 ? [wanted] : [];
    const isWhole = isolate === 'file' && testIds.length === count;
    return groups.map((ids) => ({
      firstId: ids[0],
      assignment: { files, path, count, testIds: isWhole ? null : ids },
    }));
  });
}

export function takeOver(settings: Settings, root: string): void {
  requireVersion(root, '11.0');
  const mochaClass = requireOfMocha<MochaClass>(root, 'lib/mocha');
  const recipe = { ...settings, runner: 'mocha', entry: root } as const;
  interceptWorkers((_args, envPairs) =>
    envPairs.some((pair) => pair.startsWith(`${ASSIGNMENT_VARIABLE}=`))
      ? { recipe, scriptAt: process.execArgv.length + 1 }
      : undefined,
  );

  async function prepare(mocha: Mocha): Promise<void> {
    const start = workerStarter(root, mocha);
    const tree = new Tree(mochaClass, mocha.suite);
    const found = await findTests(start, tree);
    mocha.lazyLoadFiles(true);
    mocha._runnerClass = class extends mochaClass.Runner {
      runSuite(this: Runner, _root: unknown, end: () => void): void {
        const matches = (id: string) =>
          this._grep.test(tree.get(id).fullTitle()) !== Boolean(this._invert);
        const shares = divide(found, mocha, settings.isolate, matches).map(
          ({ assignment, firstId }) => ({ assignment, firstTest: tree.get(firstId) }),
        );
        const jobs = Math.max(1, mocha.options.jobs ?? availableParallelism());
        const bails = () => mocha.suite._bail && this.failures > 0;
        runShares(shares, start, jobs, new Replay(this, tree), bails).then(end, (thrown) => {
          // mocha would swallow a rejection, and wait for ever.
          console.error(thrown);
          process.exit(1);
        });
      }
    };
  }

  replaceMethod(mochaClass.prototype, 'loadFilesAsync', () => async () => {});
  replaceMethod(
    mochaClass.prototype,
    'run',
    (run) =>
      async function (this: Mocha, ...args) {
        if (this.options.watch) refuseWatching();
        if (this.options.delay)
          refuse("With mocha's --delay, a file's tests are not known once it has loaded.");
        sayUnsharedUnderNyc(settings);
        if (this.files.length > 0) await prepare(this);
        return run.apply(this, args);
      },
  );
}
