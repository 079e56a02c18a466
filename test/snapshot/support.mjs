import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { snapshot } from 'forkmark';
import { nativeSnapshot } from '../../dist/native/snapshot.js';

/** Call inside `describe`: gives a `capture(...buffers)` whose snapshots end with each test. */
export function capturing() {
  const held = [];
  afterEach(() => {
    for (const snap of held.splice(0)) snap.release();
  });
  return (...buffers) => {
    held.push(snapshot.capture({ buffers }));
    return held.at(-1);
  };
}

export const hasProc = process.platform === 'linux' && existsSync('/proc/self/stat');
export const canCloneRuntime = hasProc && nativeSnapshot().canNameOpenFiles();

/** Call inside `describe`: gives a function that returns this test's own empty folder. */
export function folderPerTest() {
  let folder;
  beforeEach(() => {
    folder = realpathSync(mkdtempSync(join(tmpdir(), 'forkmark-')));
  });
  afterEach(() => rmSync(folder, { recursive: true }));
  return () => folder;
}

/** Resolves to the first truthy answer. */
export async function until(what, ask) {
  for (const deadlineMs = Date.now() + 30_000; Date.now() < deadlineMs; await sleep(2)) {
    const answer = ask();
    if (answer) return answer;
  }
  throw new Error(`Waited 30 s for ${what}.`);
}

/** Null once the process has been reaped. */
export function statusOf(pid) {
  try {
    const [, name, state, parent] = /\((.*)\) (.) (\d+)/.exec(readFileSync(`/proc/${pid}/stat`));
    return { name, state, parent: Number(parent) };
  } catch {
    return null;
  }
}

/** An orphan is process 1's to reap, and not every process 1 does. */
export const hasEnded = (pid) => (statusOf(pid)?.state ?? 'Z') === 'Z';

/** A clone has its name once it has let go of what it inherited. */
export function clonesOf(parent = process.pid) {
  const isClone = (status) => status?.parent === parent && status.name === 'forkmark-clone';
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 0 && isClone(statusOf(pid)));
}

/** Whether forks of this process leave out the mapping of that many bytes. */
export function isKeptFromForks(sizeBytes) {
  const entry = new RegExp(`^Size: +${sizeBytes / 1024} kB$.*?^VmFlags:(.*?)$`, 'ms');
  return entry.exec(readFileSync('/proc/self/smaps', 'utf8'))[1].includes(' dc');
}

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Call inside `describe`: gives a function that runs a program, which ends with the test. */
export function programsPerTest() {
  const programs = [];
  afterEach(async () => {
    for (const { child, ended } of programs.splice(0)) {
      child.kill('SIGKILL');
      await ended;
    }
  });
  return (source, { flags = [], fileBlocks, ...options } = {}) => {
    const code = `const { snapshot } = require('forkmark'); ${source}`;
    const limit = fileBlocks ? ['sh', '-c', `ulimit -f ${fileBlocks}; exec "$@"`, 'sh'] : [];
    const [command, ...args] = [...limit, process.execPath, ...flags, '-e', code];
    const child = spawn(command, args, { cwd: ROOT, ...options });
    const program = { child, output: '', ended: once(child, 'close') };
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        program.output += text;
      });
    }
    program.says = (pattern) => until(pattern, () => pattern.exec(program.output));
    programs.push(program);
    return program;
  };
}

/** Call inside `describe`: gives a function that resolves to all that a program has printed. */
export function outputsPerTest() {
  const program = programsPerTest();
  return async (source, options) => {
    const started = program(source, options);
    await started.ended;
    return started.output;
  };
}

/** Checks that a server and a connection end at once, although `hold` has cloned them. */
export async function assertSocketsClose(hold) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  const client = connect(port, '127.0.0.1').resume();
  const [accepted] = await once(server, 'connection');
  const pid = await hold();
  // Unlike end(), which shuts the connection down for every process that holds it.
  accepted.destroy();
  server.close();
  await once(client, 'close');
  const again = createServer().listen(port, '127.0.0.1');
  await once(again, 'listening');
  again.close();
  assert.ok(!hasEnded(pid), 'the clone is still there');
}
