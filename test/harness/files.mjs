// Runs test files, each in a process of its own, so that none depends on what another left behind.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { root } from '../../scripts/build/native-files.mjs';

/** Paths in test/ that start so test JavaScript alone, or programs that load no addon. */
export const SAME_ON_EVERY_BUILD = [
  'base/',
  'bench/',
  'cli/bench.',
  'cli/inspect.',
  'collect/exceptions.',
  'collect/pacer.',
  'collect/policy.',
  'collect/user-code.',
  'experiment/container.',
  'experiment/result-file.',
  'experiment/runner.',
  'experiment/typescript.',
  'experiment/variant.',
  'folders.',
  'graph/',
  'heap/map',
  'heap/room.',
  'libgc/',
  'measure/lost-time.',
  'measure/ratio.',
  'measure/recorder.',
  'measure/statistics.',
  'profile/causal/coz-file.',
  'profile/causal/estimate.',
  'profile/causal/virtual-speed-up.',
  'profile/causal/wrap-source.',
  'profile/cpu/charge.',
  'profile/script/',
  'programs/',
  'report/',
  'testing/runners.',
  'testing/tracker.',
  'workloads/',
];

/** Each heap that opens makes V8 collect its own, and V8's helper threads double the cost of that. */
export const THRIFTY_V8 = ['--single-threaded-gc', '--min-semi-space-size=16'];

const OUTCOMES = ['passing', 'pending', 'failing'];
const said = new Set(['']);

async function runFile(commandFor, file, env) {
  const startedMs = performance.now();
  const args = [...commandFor(file), '--reporter=dot', '--no-color', file];
  const child = spawn(process.execPath, args, {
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

/**
 * Runs the stages in turn, and a stage's groups, each `{ files, jobs }`, side by side.
 * `commandFor` gives Node's arguments for a file. True if all passed.
 */
export async function runFiles(commandFor, stages, env) {
  const results = [];
  function lanesOf({ files, jobs }) {
    const queue = [...files];
    return Array.from({ length: jobs }, async () => {
      while (queue.length > 0) results.push(await runFile(commandFor, queue.shift(), env));
    });
  }
  for (const groups of stages) await Promise.all(groups.flatMap(lanesOf));
  const failed = results.filter(({ passed }) => !passed);
  for (const { file, story } of failed) console.log(`\n== ${file}\n${story}`);
  const totals = OUTCOMES.map((_, i) => results.reduce((sum, { counts }) => sum + counts[i], 0));
  console.log(`\n${summaryOf(totals)}; ${failed.length} of ${results.length} files failed`);
  return failed.length === 0 && totals[0] > 0;
}
