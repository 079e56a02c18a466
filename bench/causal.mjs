// How good are the causal profiler's predictions? Each is set beside really speeding the code up.
//
//   node bench/causal.mjs [regions] [fork] [remap] [barrier] [stw]      (default: regions fork)
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { alignColumns } from '../dist/base/terminal-text.js';
import { median } from '../dist/bench/statistics/statistics.js';
import { estimateGain } from '../dist/profile/causal/estimate.js';
import { recordCausalProfile } from '../dist/profile/causal/record.js';
import { formatGain } from '../dist/profile/causal/tables.js';

const TOLERANCE = 0.05;
const REAL_RUNS = 9;

const folder = mkdtempSync(join(tmpdir(), 'forkmark-causal-'));
process.on('exit', () => rmSync(folder, { recursive: true }));

const argumentsFor = (program, settings) => [
  fileURLToPath(new URL(`causal/${program}.mjs`, import.meta.url)),
  JSON.stringify(settings),
];

/** Runs the variants in turn, without the profiler, and returns the results of each. */
function runReally(program, variants) {
  const path = join(folder, 'result.json');
  const results = variants.map(() => []);
  for (let run = 0; run < REAL_RUNS; run++) {
    for (const [index, settings] of variants.entries()) {
      execFileSync(process.execPath, [...argumentsFor(program, settings), path]);
      results[index].push(JSON.parse(readFileSync(path, 'utf8')));
    }
  }
  return results;
}

function realGain(before, after) {
  const samples = (results) =>
    results.map(({ stepMs }, round) => ({ round, timeNs: stepMs * 1e6, visits: 1 }));
  return estimateGain(samples(before), [samples(after)]);
}

/** Returns a function from a candidate and a speed-up to the predicted gain. */
async function predict(program, settings, only, percents) {
  const command = [process.execPath, ...argumentsFor(program, settings)];
  const options = { percents, experimentMs: 100, seed: 1, only, functions: 0 };
  const profile = await recordCausalProfile({ command }, options);
  if (profile.rankings.length === 0) throw new Error(profile.problems.join('\n'));
  for (const warning of profile.problems) console.error(warning);
  const { curves } = profile.rankings[0];
  return (name, percent) => curves.find(({ label }) => label === name).gains.get(percent);
}

/** Past 40%, the other thread is the slower one, and a further speed-up should gain nothing. */
async function regions() {
  const work = { critical: 2_000_000, other: 1_200_000 };
  const cases = [
    ['critical', 25, { critical: 0.75 * work.critical }],
    ['critical', 75, { critical: 0.25 * work.critical }],
    ['non-critical', 75, { other: 0.25 * work.other }],
  ];
  const changes = [{}, ...cases.map(([, , change]) => change)];
  const variants = changes.map((change) => ({ ...work, ...change, seconds: 0.3 }));
  const [before, ...after] = runReally('lockstep', variants);
  const predicted = await predict('lockstep', { ...work, seconds: 12 }, [], [25, 75]);
  return cases.map(([name, percent], index) => ({
    name: `${name} region`,
    percent,
    predicted: predicted(name, percent),
    real: realGain(before, after[index]),
  }));
}

async function mark(collector) {
  const variants = [1, 0.6].map((shuffledShare) => ({ collector, shuffledShare, seconds: 1 }));
  const [before, after] = runReally('marking', variants);
  const markMs = (results) => median(results.map((result) => result.markMs));
  const percent = Math.round(100 * (1 - markMs(after) / markMs(before)));
  const predicted = await predict('marking', { ...variants[0], seconds: 16 }, ['mark'], [percent]);
  const real = realGain(before, after);
  return [{ name: `mark, ${collector}`, percent, predicted: predicted('mark', percent), real }];
}

const results = [];
for (const part of process.argv.length > 2 ? process.argv.slice(2) : ['regions', 'fork']) {
  results.push(...(await (part === 'regions' ? regions() : mark(part))));
}
const errorOf = ({ predicted, real }) => Math.abs(predicted.value - real.value);
const rows = results.map((result) => [
  result.name,
  `${result.percent}%`,
  formatGain(result.predicted),
  formatGain(result.real),
  (100 * errorOf(result)).toFixed(1),
]);
console.log(
  alignColumns([['', 'faster by', 'predicted', 'real', 'points off'], ...rows]).join('\n'),
);
const margins = results.flatMap(({ predicted, real }) => [predicted.margin, real.margin]);
if (Math.max(...margins) > TOLERANCE) {
  console.error('An interval is wider than the tolerance: the machine was too noisy to tell.');
}
if (results.some((result) => errorOf(result) > TOLERANCE)) process.exitCode = 1;
