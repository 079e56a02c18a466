// Small projects, to run under their runner alone and under `forkmark test`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { root } from '../../scripts/build/native-files.mjs';
import { canCloneRuntime, folderPerTest } from '../snapshot/support.mjs';

export const RUNNERS = {
  node: [process.execPath, '--test'],
  mocha: [process.execPath, join(root, 'node_modules/mocha/bin/mocha.js'), '--timeout=0'],
  jest: [process.execPath, join(root, 'node_modules/jest/bin/jest.js'), '--cacheDirectory=cache'],
  vitest: [
    process.execPath,
    join(root, 'node_modules/vitest/vitest.mjs'),
    'run',
    '--no-cache',
    '--testTimeout=0',
  ],
};

/** Adds a character to the file `builds` each time that it is evaluated. */
export const FIXTURE = {
  'users.cjs': "exports.users = new Set(['ada']);",
  'db.cjs': `require('node:fs').appendFileSync('builds', '.');
    exports.users = require('./users.cjs').users;
    exports.users.add('bob');`,
};

/** How often a preload is evaluated for so many workers. */
export const builds = (workers) => '.'.repeat(canCloneRuntime ? 1 : workers);

async function outcomeOf(child) {
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { status, signal, stdout, stderr, output: stdout + stderr };
}

/** Call inside `describe`: gives a function that writes this test's project. */
export function projectPerTest() {
  const folder = folderPerTest();
  const pathOf = (name) => join(folder(), name);
  function start([program, ...args], env) {
    const options = { cwd: folder(), detached: true, stdio: ['ignore', 'pipe', 'pipe'] };
    const child = spawn(program, args, {
      ...options,
      env: { ...process.env, CI: '', NO_COLOR: '1', ...env },
    });
    return Object.assign(outcomeOf(child), { child });
  }
  function write(files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(pathOf(name)), { recursive: true });
      writeFileSync(pathOf(name), content);
    }
  }
  return (files) => {
    write({ 'package.json': '{}', ...files });
    symlinkSync(join(root, 'node_modules'), pathOf('node_modules'), 'junction');
    const forkmark = [process.execPath, join(root, 'dist/cli/main.js'), 'test'];
    return {
      pathOf,
      write,
      read: (name) => readFileSync(pathOf(name), 'utf8'),
      alone: start,
      cloned: (flags, command, env) => start([...forkmark, ...flags, '--', ...command], env),
    };
  };
}
