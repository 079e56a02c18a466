// Runs the model tests, the heap's and libgc.so.1's by turns, on seed after seed, until the time is
// up or a run fails.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { availableCollectors } from 'forkmark';
import { onLinux } from '../support/heaps.mjs';
import { runModel } from './run.mjs';
import { CELLS, LAYOUTS, SCENARIOS } from './scenarios.mjs';

const LIBGC = { scenario: 'libgc' };

function positive(text) {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

const command = new Command('npm run test:soak --')
  .option('--minutes <n>', 'how long to go on', positive, 30)
  .option('--from <n>', 'the first seed (default: a random one)', positive)
  .option('--seed <n>', 'repeat this seed, rather than count on', positive)
  .addOption(
    new Option('--scenario <name>', 'only this one').choices([
      ...Object.keys(SCENARIOS),
      LIBGC.scenario,
    ]),
  )
  .addOption(new Option('--collector <name>', 'only this one').choices(availableCollectors()))
  .addOption(new Option('--layout <name>', 'only this one').choices(LAYOUTS))
  .parse();
const wanted = command.opts();

const cells = CELLS.flatMap((cell) => (onLinux ? [cell, LIBGC] : [cell])).filter((cell) =>
  ['scenario', 'collector', 'layout'].every((key) => (wanted[key] ?? cell[key]) === cell[key]),
);
if (cells.length === 0) command.error('No scenario runs like that here.');

const deadlineMs = Date.now() + wanted.minutes * 60_000;
const firstSeed = wanted.from ?? randomInt(1, 2 ** 31);
let runs = 0;
do {
  const run = { ...cells[runs % cells.length], seed: wanted.seed ?? firstSeed + runs };
  // Before the run, so that a hang or a crash leaves its seed behind too.
  for (const [name, value] of Object.entries(run)) process.stdout.write(`--${name} ${value} `);
  // A copy of the package with a planted bug has no tests of libgc.so.1 to import.
  const model = run.scenario === LIBGC.scenario ? await import('../libgc/model/soak.mjs') : null;
  const { steps, cycles, fallbacks } = await (model?.soakLibgc ?? runModel)(run);
  console.log(`passed: ${steps} steps, ${cycles} cycles, ${fallbacks} fallbacks`);
  runs++;
} while (Date.now() < deadlineMs);
console.log(`The heaps agreed with their models in ${runs} runs.`);
