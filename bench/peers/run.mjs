// The tree workload on forkmark's collectors, V8, Boehm, D and ZGC, in one run. See docs/peers.md.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Command } from 'commander';
import { InvalidArgumentError } from '../../dist/base/errors.js';
import { matchName } from '../../dist/base/names.js';
import { formatSize } from '../../dist/base/sizes.js';
import { describeMachine, usableMemoryBytes } from '../../dist/bench/results/machine.js';
import { FORMAT } from '../../dist/bench/results/result.js';
import { isV8, neverCollects } from '../../dist/bench/results/roles.js';
import { checkFit } from '../../dist/bench/runner/fit.js';
import { layOutGrid } from '../../dist/bench/runner/grid.js';
import { readOptions } from '../../dist/bench/runner/options.js';
import { schedule } from '../../dist/bench/runner/schedule.js';
import { workloadRunner } from '../../dist/bench/runner/workload-trials.js';
import { lineUp } from './lineup.mjs';
import { toMarkdown } from './markdown.mjs';
import { build, PEERS } from './peers.mjs';
import { runPeerTrial } from './trial.mjs';

const options = new Command('npm run bench:peers --')
  .option('--live <size>', 'the size of the tree', '1GiB')
  .option('--trials <n>', 'trials of each contestant', '3')
  .option('--cycles <n>', "cycles that each of forkmark's collectors completes", '2')
  .option(
    '--collectors <names>',
    "forkmark's side, such as stw,copy:split,v8 (default: as for forkmark bench)",
  )
  .option('--peers <names>', 'the other side', Object.keys(PEERS).join())
  .option('--same-limit', "give the peers forkmark's heap limit, and no other")
  .option('--json <file>', 'rewritten after each trial', '.cache/peers/results.json')
  .option('--print <file>', 'print the tables of a saved run, and run nothing')
  .exitOverride((error) => process.exit(error.exitCode && 2))
  .parse()
  .opts();

function save(run) {
  mkdirSync(dirname(options.json), { recursive: true });
  writeFileSync(`${options.json}.part`, JSON.stringify(run));
  renameSync(`${options.json}.part`, options.json);
}

function tell(trial, name) {
  const outcome = trial.latency
    ? `${Math.round(trial.opsPerSecond / 1000)}k ops/s, worst ${trial.latency.maxMs.toFixed(1)} ms`
    : `failed: ${trial.failure ?? trial.message}`;
  console.error(`[${Math.round(process.uptime())} s] trial ${trial.round}, ${name}: ${outcome}`);
}

async function planForkmark() {
  const { live, trials, cycles, collectors } = options;
  const settings = readOptions({ live, trials, cycles, collectors, rates: 'max' });
  const { points } = await layOutGrid(settings);
  if (points.length > 1) throw new InvalidArgumentError('Give one live size.');
  const [{ contestants }] = points;
  if (contestants.some(neverCollects) || contestants.every(isV8)) {
    throw new InvalidArgumentError("Name at least one collector besides 'v8', and not 'none'.");
  }
  checkFit(points, usableMemoryBytes());
  return {
    runner: workloadRunner(schedule(points, settings), settings),
    perRound: contestants.length,
  };
}

function buildPeers(names, warnings) {
  return names.filter((name) => {
    const skipped = build(PEERS[name]);
    if (skipped !== null) {
      warnings.push(skipped);
      console.error(skipped);
    }
    return skipped === null;
  });
}

/** Gives the peers as many rounds as forkmark has finished. One that has failed is not retried. */
async function catchUp(run, names, perRound) {
  // The runner repeats its earlier trials if a later one needed more operations. So do the peers.
  const operations = Math.max(...run.trials.map((trial) => trial.operations));
  const current = (trial) => trial.operations === operations;
  run.peerTrials = run.peerTrials.filter(current);
  const rounds = Math.floor((run.trials.filter(current).length + run.failures.length) / perRound);
  const firstRound = run.trials.filter(
    (trial) => current(trial) && trial.round === 1 && !isV8(trial),
  );
  if (firstRound.length === 0) return;
  for (let round = 1; round <= rounds; round++) {
    for (const entry of lineUp(names, firstRound)) {
      if (options.sameLimit && ['peak', 'ample'].includes(entry.memory)) continue;
      const own = run.peerTrials.filter(
        (t) => t.label === entry.label && t.memory === entry.memory,
      );
      if (own.length >= round || own.some((trial) => trial.failure !== undefined)) continue;
      const outcome = await runPeerTrial(PEERS[entry.peer], entry, firstRound[0]);
      run.peerTrials.push({ ...entry, round, operations, ...outcome });
      const heap = entry.limitBytes ? ` in ${formatSize(entry.limitBytes)}` : '';
      tell(run.peerTrials.at(-1), entry.label + heap);
      save(run);
    }
  }
}

async function measure() {
  const asked = options.peers.split(',').map((name) => matchName('peer', name, Object.keys(PEERS)));
  const { runner, perRound } = await planForkmark();
  const run = {
    format: FORMAT,
    machine: describeMachine(),
    command: ['npm run bench:peers --', ...process.argv.slice(2)].join(' '),
    complete: false,
    warnings: [],
    failures: runner.failures,
    trials: [],
    peerTrials: [],
  };
  save(run);
  const names = buildPeers([...new Set(asked)], run.warnings);
  while (!runner.done) {
    const known = new Set([...run.trials, ...run.failures]);
    await runner.runNext();
    run.trials = runner.trials;
    const latest = [...run.trials, ...run.failures].find((trial) => !known.has(trial));
    tell(latest, latest.label);
    save(run);
    await catchUp(run, names, perRound);
  }
  run.complete = true;
  save(run);
  return run;
}

try {
  const run = options.print ? JSON.parse(readFileSync(options.print, 'utf8')) : await measure();
  console.log(toMarkdown(run));
  // A peer that cannot keep up is a result. A trial of forkmark's that fails is not.
  process.exitCode = run.failures.length > 0 ? 1 : 0;
} catch (error) {
  console.error(error.message);
  process.exitCode = error instanceof InvalidArgumentError ? 2 : 1;
}
