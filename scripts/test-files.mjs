// Runs test files, each in a process of its own, so that none depends on what another left behind.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { root } from './native-files.mjs';

/** Paths in test/ that start so test JavaScript alone, or programs that load no addon. */
export const SAME_ON_EVERY_BUILD = [
  'base/',
  'bench/',
  'collect/exceptions.',
  'collect/pacer.',
  'collect/policy.',
  'collect/user-code.',
  'experiment/result-file.',
  'experiment/variant.',
  'folders.',
  'graph/',
  'heap/map',
  'libgc/',
  'profile/script/',
  'programs/',
  'report/',
  'workloads/',
];

const OUTCOMES = ['passing', 'pending', 'failing'];
const said = new Set(['']);

async function runFile(command, file, env) {
  const startedMs = performance.now();
  const child = spawn(process.execPath, [...command, '--reporter=dot', '--no-color', file], {
    cwd: root,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  const counts = OUTCOMES.map((word) => Number(stdout.match(`\n  (\\d+) ${word}`)?.[1] ?? 0));
  // Mocha's summary is the only sign that no test has ended the process early.
  const passed = status === 0 && /\n {2}\d+ passing/.test(stdout);
  const seconds = ((performance.now() - startedMs) / 1000).toFixed(1).padStart(6);
  console.log(`${passed ? 'ok  ' : 'FAIL'} ${seconds} s  ${file}: ${summaryOf(counts)}`);
  // Tests say there what they skip, and every file would say much the same.
  for (const line of stderr.split('\n')) {
    if (passed && !said.has(line)) console.error(line);
    said.add(line);
  }
  return {
    file,
    passed,
    counts,
    story: `${stdout}${stderr}It ended with ${signal ?? `status ${status}`}.`,
  };
}

const summaryOf = (counts) =>
  OUTCOMES.flatMap((word, i) => (counts[i] > 0 || i === 0 ? `${counts[i]} ${word}` : [])).join(
    ', ',
  );

/** Runs each `{ files, jobs }` in turn, with `command` as Node's arguments. True if all passed. */
export async function runFiles(command, groups, env) {
  const results = [];
  for (const { files, jobs } of groups) {
    const queue = [...files];
    const lane = async () => {
      while (queue.length > 0) results.push(await runFile(command, queue.shift(), env));
    };
    await Promise.all(Array.from({ length: jobs }, lane));
  }
  const failed = results.filter(({ passed }) => !passed);
  for (const { file, story } of failed) console.log(`\n== ${file}\n${story}`);
  const totals = OUTCOMES.map((_, i) => results.reduce((sum, { counts }) => sum + counts[i], 0));
  console.log(`\n${summaryOf(totals)}; ${failed.length} of ${results.length} files failed`);
  return failed.length === 0 && totals[0] > 0;
}
