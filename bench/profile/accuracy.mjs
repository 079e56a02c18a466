// How close `forkmark profile` comes to a program's own account of its CPU time, beside V8's profiler.
//
//   node bench/profile/accuracy.mjs [TRIALS]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const trials = Number(process.argv[2] ?? 3);
const cli = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const subject = fileURLToPath(new URL('subject.cjs', import.meta.url));

const forkmark = (method) => (folder) => {
  return [cli, 'profile', '--method', method, '-o', join(folder, 'p.cpuprofile'), process.execPath];
};
const profilers = {
  ...(process.platform === 'linux' && { signal: forkmark('signal') }),
  poll: forkmark('poll'),
  'node --cpu-prof': (folder) => ['--cpu-prof', `--cpu-prof-dir=${folder}`],
};

/** Adds each sample's time to every function on its stack, and to `(root)`. */
function addTotals(totalsMs, { nodes, samples, timeDeltas }) {
  const parents = new Map(nodes.flatMap((node) => (node.children ?? []).map((id) => [id, node])));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  for (const [index, id] of samples.entries()) {
    for (let node = byId.get(id); node; node = parents.get(node.id)) {
      const name = node.callFrame.functionName;
      totalsMs.set(name, (totalsMs.get(name) ?? 0) + timeDeltas[index] / 1000);
    }
  }
}

function run(nodeArguments, scenario) {
  const folder = mkdtempSync(join(tmpdir(), 'forkmark-bench-'));
  try {
    const output = execFileSync(process.execPath, [...nodeArguments(folder), subject, ...scenario]);
    const totalsMs = new Map();
    for (const file of readdirSync(folder))
      addTotals(totalsMs, JSON.parse(readFileSync(join(folder, file))));
    return { truth: JSON.parse(output), ms: (name) => totalsMs.get(name) ?? 0 };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const worst = (values) => Math.max(...values.map(Math.abs));
const sleeperShare = ({ ms }) => (100 * ms('sleeper')) / ms('(root)');
const splitError = ({ ms, truth }) =>
  100 * (ms('first') / (ms('first') + ms('second')) - truth.first / (truth.first + truth.second));

const rows = {};
function note(figure, profiler, value) {
  rows[figure] = { ...rows[figure], [profiler]: Number(value.toFixed(1)) };
}
const repeat = (nodeArguments, ...scenario) =>
  Array.from({ length: trials }, () => run(nodeArguments, scenario));

const speed = (runs) => median(runs.map(({ truth }) => truth.roundsPerMs));
const plainSpeed = speed(repeat(() => [], 'ratio'));
for (const [name, profiler] of Object.entries(profilers)) {
  note('sleeping thread: % of profile', name, worst(repeat(profiler, 'asleep').map(sleeperShare)));
  const ratio = repeat(profiler, 'ratio');
  note('3:1 split: error, points', name, worst(ratio.map(splitError)));
  note('slowdown, % (median)', name, 100 * (plainSpeed / speed(ratio) - 1));
  for (const [steps, sleepMs] of [
    [3e6, 5],
    [6e5, 1],
  ]) {
    const runs = repeat(profiler, 'bursts', steps, sleepMs);
    note(`${sleepMs} ms sleeps: % of profile`, name, worst(runs.map(sleeperShare)));
    note(`${sleepMs} ms sleeps: split error, points`, name, worst(runs.map(splitError)));
  }
}
console.log(`Worst of ${trials} trials:`);
console.table(rows);
