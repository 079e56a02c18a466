// Runs the command line in a folder that lasts for one test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const node = process.execPath;

/** Call it inside `describe`. */
export function useSandbox() {
  let folder;
  let children;
  beforeEach(() => {
    folder = realpathSync(mkdtempSync(join(tmpdir(), 'forkmark test é-')));
    children = [];
  });
  afterEach(() => {
    for (const child of children) child.kill('SIGKILL');
    rmSync(folder, { recursive: true, maxRetries: 3 });
  });

  const path = (name) => join(folder, name);

  /** The child leads a process group, as a shell's job does. */
  function startNode(args, { input = '', env } = {}) {
    const child = spawn(node, args, {
      cwd: folder,
      detached: process.platform !== 'win32',
      env: { ...process.env, TMPDIR: folder, ...env },
    });
    children.push(child);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    child.stdin.on('error', () => {}).end(input);
    return {
      pid: child.pid,
      ended: once(child, 'close').then(([status, signal]) => ({ status, signal, ...output })),
      async printed(text) {
        while (!output.stdout.includes(text)) await once(child.stdout, 'data');
      },
    };
  }
  const start = (args, options) => startNode([join(root, 'dist/cli/main.js'), ...args], options);

  return {
    path,
    start,
    forkmark: (args, options) => start(args, options).ended,
    node: (args, options) => startNode(args, options).ended,
    read: (name) => readFileSync(path(name), 'utf8'),
    write(name, content) {
      writeFileSync(path(name), content);
      return path(name);
    },
  };
}
