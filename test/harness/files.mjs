// Runs test files, each in a process of its own, so that none depends on what another left behind.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { root } from '../../scripts/build/native-files.mjs';
import { withCounts } from './counts.mjs';

const OUTCOMES = ['passes', 'pending', 'failures'];
const said = new Set(['']);

async function runNode(args, env) {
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
  return { stdout, stderr, status, signal };
}

async function runFile(commandFor, file, env) {
  const startedMs = performance.now();
  const { stdout, stderr, status, signal, counts } = await withCounts((flags) =>
    runNode([...commandFor(file), ...flags, '--no-color', file], env),
  );
  // The counts are the only sign that no test has ended the process early.
  const passed = status === 0 && counts?.failures === 0;
  const seconds = ((performance.now() - startedMs) / 1000).toFixed(1).padStart(6);
  const summary = counts ? summaryOf(counts) : 'ended before its last test';
  console.log(`${passed ? 'ok  ' : 'FAIL'} ${seconds} s  ${file}: ${summary}`);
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

const summaryOf = ({ passes, pending, failures }) =>
  [`${passes} passing`, pending && `${pending} pending`, failures && `${failures} failing`]
    .filter(Boolean)
    .join(', ');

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
  const total = (outcome) => results.reduce((sum, { counts }) => sum + (counts?.[outcome] ?? 0), 0);
  const totals = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, total(outcome)]));
  console.log(`\n${summaryOf(totals)}; ${failed.length} of ${results.length} files failed`);
  return failed.length === 0 && totals.passes > 0;
}
