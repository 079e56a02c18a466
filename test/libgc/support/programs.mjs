// Compiles the programs of cases/ against Boehm's headers, and runs them on either library.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from '../../../scripts/build/native-files.mjs';
import { onLinux } from '../../support/heaps.mjs';

export const casesFolder = join(root, 'test/libgc/cases');
const supportFolder = join(root, 'test/libgc/support');
/** Each suite has its own, since test files run side by side. */
let outFolder;
const testLibrary = join(root, 'build/Release/libgc-test/libgc.so.1');

const gcc = (...args) => execFileSync('gcc', args, { encoding: 'utf8', stdio: 'pipe' }).trim();

/** The system's own libgc.so.1. */
export const boehmLibrary = () => gcc('-print-file-name=libgc.so.1');

export const MODES = {
  boehm: {},
  stw: { FORKMARK_COLLECTOR: 'stw' },
  fork: { FORKMARK_COLLECTOR: 'fork', FORKMARK_TEST_ALWAYS_CLONE: '1' },
  stress: { FORKMARK_COLLECTOR: 'fork', FORKMARK_STRESS: '1' },
};

/** Variables that keep each clone waiting, for enter_mark() to find. */
export const holdClones = (ms) => ({
  FORKMARK_TEST_FAULTS: `markDelayMs:${ms}:1000000`,
  CLONES_ARE_HELD: '1',
});

/** Names the folder for the programs and their logs, and returns its path. */
export function compileInto(title) {
  outFolder = join(root, '.cache/libgc-tests', title.replace(/\W+/g, '-'));
  return outFolder;
}

/** `describe`, for tests that need Linux, gcc and Boehm's headers. */
export function describeLibgc(title, body) {
  if (!onLinux) return;
  describe(title, () => {
    before(function () {
      compileInto(title);
      if (spawnSync('gcc', ['-E', '-'], { input: '#include <gc/gc.h>' }).status === 0) return;
      const why = `The tests of ${title} need gcc and Boehm's headers: apt install gcc libgc-dev`;
      assert.ok(!process.env.CI, why);
      console.error(`\nSkipping. ${why}`);
      this.skip();
    });
    body();
  });
}

const compiled = new Set();

function compile(output, ...args) {
  if (compiled.has(output)) return output;
  mkdirSync(outFolder, { recursive: true });
  // An optimizer would drop the stores whose only purpose is to keep an object alive.
  const flags = ['-O0', '-g', '-Wall', '-Werror', '-Wno-deprecated-declarations', '-D_GNU_SOURCE'];
  gcc(...flags, `-I${supportFolder}`, '-o', output, ...args);
  compiled.add(output);
  return output;
}

export function compileProgram(program, sources) {
  compile(join(outFolder, 'plugin.so'), '-shared', '-fPIC', join(supportFolder, 'plugin.c'));
  const shared = compile(join(outFolder, 'check.o'), '-c', join(supportFolder, 'check.c'));
  return compile(join(outFolder, program), ...sources, shared, '-lgc', '-ldl', '-pthread');
}

/** Runs one test or scene, however it ends. `lines` is what it printed; `cycles` are its own. */
export const run = (program, ...args) =>
  runFile(compileProgram(program, [join(casesFolder, `${program}.c`)]), ...args);

/** Like `run`, for a compiled program. `ours` replaces the test build's libgc.so.1. */
export function runFile(
  file,
  name,
  mode,
  { env = {}, input, ours = testLibrary, launcher = [] } = {},
) {
  const log = join(outFolder, 'log.jsonl');
  rmSync(log, { force: true });
  const library = mode === 'boehm' ? boehmLibrary() : ours;
  const variables = {
    ...(mode === 'boehm' ? {} : { LD_LIBRARY_PATH: dirname(ours), FORKMARK_LOG: log }),
    ...MODES[mode],
    ...env,
    PLUGIN: join(outFolder, 'plugin.so'),
  };
  const [command, ...args] = [...launcher, file, name];
  const { pid, status, signal, stdout, stderr, error } = spawnSync(command, args, {
    env: variables,
    input,
    encoding: 'utf8',
    timeout: 40_000,
    killSignal: 'SIGKILL',
  });
  const settings = Object.entries(variables).map((pair) => pair.join('='));
  const outcome = error?.message ?? `Ended with ${signal ?? status}`;
  const story = `${outcome}: ${settings.join(' ')} ${file} ${name}\n${stderr}`;
  const [loaded, ...lines] = stdout.trimEnd().split('\n');
  assert.ok(loaded, story);
  assert.equal(realpathSync(loaded), realpathSync(library));
  const events = existsSync(log) ? readFileSync(log, 'utf8').split('\n').filter(Boolean) : [];
  const cycles = events
    .map((line) => JSON.parse(line))
    .filter((entry) => entry.event === 'cycle' && entry.pid === pid);
  return { status, signal, stderr, lines, cycles, story };
}

/** Like `run`, for one that must reach its end. */
export function pass(...args) {
  const result = run(...args);
  assert.ok(result.status === 0 && result.lines.pop() === 'passed', result.story);
  return result;
}

export const fallbacksOf = (cycles) => cycles.flatMap(({ fallback }) => fallback ?? []);
export const markedInClone = (cycle) => !cycle.inPlace && !cycle.fallback && cycle.clonePid > 0;
