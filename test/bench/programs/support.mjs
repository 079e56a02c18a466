import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { readProc } from '../../../dist/process/proc.js';
import { scratchFolder } from '../../support/results.mjs';

export const MAIN = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
const SOURCE = fileURLToPath(new URL('client.c', import.meta.url));

/** What the client's `churn` step prints. */
export const CHURNED = '562498500000\n';

export function compileClient(output, ...flags) {
  const { status, stderr, error } = spawnSync('cc', ['-O1', SOURCE, '-o', output, ...flags]);
  assert.equal(status, 0, String(error ?? stderr));
}

export async function until(condition) {
  for (const deadline = Date.now() + 20_000; !condition(); await sleep(10)) {
    assert.ok(Date.now() < deadline, `never true: ${condition}`);
  }
}

/** A zombie has ended, too. */
export function isRunning(pid) {
  try {
    return !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

const hasOrphanGuard = (pid) =>
  readProc(`${pid}/task/${pid}/children`)
    .split(' ')
    .some((child) => readProc(`${child}/cmdline`).includes('kill -9'));

/** Call inside `describe`. In `words`, the word `CLIENT` stands for the compiled client. */
export function programSandbox() {
  let build;
  before(function () {
    if (process.platform !== 'linux') this.skip();
    if (!existsSync('/usr/include/gc/gc.h')) {
      assert.ok(!process.env.CI, 'With CI set, libgc-dev must be installed.');
      console.error('SKIPPING the tests of running programs: install libgc-dev.');
      this.skip();
    }
    build = mkdtempSync(join(tmpdir(), 'forkmark-client-'));
    compileClient(join(build, 'client'), '-lgc');
  });
  after(() => build && rmSync(build, { recursive: true }));
  const path = scratchFolder();
  beforeEach(() => mkdirSync(path('tmp')));

  const client = () => join(build, 'client');
  /** `through` is a shell script that starts forkmark as "$@". */
  const call = (words, more, { env, main = MAIN, through, ...options } = {}) => {
    const [program, ...args] = [
      ...(through ? ['sh', '-c', through, 'sh'] : []),
      ...[process.execPath, main],
      ...words.split(' ').map((word) => (word === 'CLIENT' ? client() : word)),
      ...more,
    ];
    const environment = { ...process.env, TMPDIR: path('tmp'), ...env };
    return [program, args, { cwd: path(), env: environment, ...options }];
  };
  return {
    path,
    client,
    leftovers: () => readdirSync(path('tmp')),
    forkmark: (words, more = [], options = {}) =>
      spawnSync(...call(words, more, { encoding: 'utf8', ...options })),
    /** Resolves once the client has reached its `wait` step, and the launcher guards it. */
    async startWaiting(words, more = []) {
      const launcher = spawn(...call(words, more, { stdio: 'ignore' }));
      const ended = new Promise((resolve) => launcher.on('exit', (...ending) => resolve(ending)));
      const pid = () =>
        existsSync(path('waiting')) && Number(readFileSync(path('waiting'), 'utf8'));
      // On a busy machine the client can get this far before the launcher's next line runs.
      await until(() => pid() && hasOrphanGuard(launcher.pid));
      return { launcher, ended, pid: pid() };
    },
  };
}
