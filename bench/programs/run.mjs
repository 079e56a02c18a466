// Real programs on Boehm, `stw` and `fork`: a table of their pauses, or a check of their output.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { InvalidArgumentError } from '../../dist/base/errors.js';
import { matchName } from '../../dist/base/names.js';
import { readOptions } from '../../dist/bench/runner/options.js';
import { commandLine } from '../../dist/formats/command-line.js';
import { plural } from '../../dist/formats/numbers.js';
import { root } from '../../scripts/build/native-files.mjs';
import { environment, JOBS, outFolder, prepare } from './jobs.mjs';
import { toMarkdown } from './table.mjs';

const options = new Command('npm run bench:programs --')
  .option('--jobs <names>', 'the jobs to run', Object.keys(JOBS).join())
  .addOption(new Option('--size <size>', 'of each job').choices(['small', 'full']))
  .option('--trials <n>', 'trials of each collector', '3')
  .addOption(
    new Option('--check', 'time nothing; compare outputs, under stress too').conflicts('trials'),
  )
  .addHelpText('after', '\nThe size is full by default, and small with --check.')
  .exitOverride((error) => process.exit(error.exitCode && 2))
  .parse()
  .opts();

const CHECK_TIMEOUT_MS = 300_000;
/** The port is part of a server's command line, so it is fixed for runs to be comparable. */
const SERVER_PORT = 18_421;
const SERVER_CHECK = ['--trials', 1, '--rate', 200, '--duration', 2];
const CHECKS = {
  boehm: { collector: 'boehm' },
  stw: { collector: 'stw' },
  fork: { collector: 'fork' },
  stress: { collector: 'fork', env: { FORKMARK_STRESS: '1' } },
};

/** `results` is null if it wrote none. */
function forkmark(args, command, json, spawning) {
  rmSync(json, { force: true });
  const main = join(root, 'dist/cli/main.js');
  const ending = spawnSync(process.execPath, [main, ...args, '--json', json, '--', ...command], {
    env: environment,
    ...spawning,
  });
  return { ...ending, results: existsSync(json) ? JSON.parse(readFileSync(json, 'utf8')) : null };
}

function runOnce(command, { collector, env }) {
  return forkmark(['run', '--collector', collector], command, join(outFolder, 'check.json'), {
    env: { ...environment, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
    maxBuffer: Number.POSITIVE_INFINITY,
    timeout: CHECK_TIMEOUT_MS,
  });
}

/** What is wrong with a run, or null. */
function faultOf({ status, signal, error, stdout, results }, expected, mode) {
  if (error) return error.message;
  if (status !== 0) return `it ended with ${signal ?? `status ${status}`}`;
  if (stdout.length === 0) return 'it printed nothing';
  if (!stdout.equals(expected)) return "its output is not Boehm's";
  const [{ cycles }] = results.trials;
  // A fallback gives the right output too, and so would hide a clone that crashes.
  const fallback = cycles.find((cycle) => cycle.fallback)?.fallback;
  if (fallback) return `a cycle fell back. ${fallback.message}`;
  if (mode === 'stress' && cycles.every((cycle) => cycle.inPlace)) return 'no clone marked';
  return null;
}

function check(name, command) {
  let expected;
  for (const [mode, settings] of Object.entries(CHECKS)) {
    const run = runOnce(command, settings);
    expected ??= run.stdout;
    const fault = faultOf(run, expected, mode);
    if (fault === null) {
      console.log(`${name}, ${mode}: ok, ${plural(run.results.trials[0].cycles.length, 'cycle')}`);
    } else {
      console.log(`${name}, ${mode}: FAILED: ${fault}\n  ${commandLine(command)}`);
      process.exitCode = 1;
    }
  }
}

function measure(name, command, flags) {
  const { path, title } = JOBS[name];
  const load = path ? ['--url', `http://127.0.0.1:${SERVER_PORT}${path}`] : [];
  const json = join(outFolder, `${name}.json`);
  const { status, results } = forkmark(
    ['bench', ...flags, ...load],
    path ? [...command, SERVER_PORT] : command,
    json,
    {
      // Standard output is for the one table.
      stdio: ['ignore', 2, 2],
    },
  );
  if (results === null) throw new Error(`The job ${name} gave no results.`);
  if (status !== 0) process.exitCode = 1;
  return { title, results };
}

try {
  const { trials } = readOptions({ trials: options.trials });
  const names = options.jobs.split(',').map((name) => matchName('job', name, Object.keys(JOBS)));
  const size = options.size ?? (options.check ? 'small' : 'full');
  const jobs = [...new Set(names)].map((name) => {
    console.error(`Preparing ${name}`);
    return [name, prepare(JOBS[name], size)];
  });
  if (options.check) {
    for (const [name, command] of jobs) {
      // A server prints nothing to compare, so it must only answer every request.
      if (JOBS[name].path) measure(name, command, SERVER_CHECK);
      else check(name, command);
    }
  } else {
    const runs = jobs.map(([name, command]) => measure(name, command, ['--trials', trials]));
    console.log(toMarkdown(runs, trials));
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = error instanceof InvalidArgumentError ? 2 : 1;
}
