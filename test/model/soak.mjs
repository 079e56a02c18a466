// Runs the model test on seed after seed, until the time is up or a run fails.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { availableCollectors } from 'forkmark';
import { runModel } from './run.mjs';
import { CELLS, LAYOUTS, SCENARIOS } from './scenarios.mjs';

function positive(text) {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

const command = new Command('npm run test:soak --')
  .option('--minutes <n>', 'how long to go on', positive, 30)
  .option('--from <n>', 'the first seed (default: a random one)', positive)
  .option('--seed <n>', 'repeat this seed, rather than count on', positive)
  .addOption(new Option('--scenario <name>', 'only this one').choices(Object.keys(SCENARIOS)))
  .addOption(new Option('--collector <name>', 'only this one').choices(availableCollectors()))
  .addOption(new Option('--layout <name>', 'only this one').choices(LAYOUTS))
  .parse();
const wanted = command.opts();

const cells = CELLS.filter((cell) =>
  Object.entries(cell).every(([key, name]) => (wanted[key] ?? name) === name),
);
if (cells.length === 0) command.error('No scenario runs like that here.');

const deadlineMs = Date.now() + wanted.minutes * 60_000;
const firstSeed = wanted.from ?? randomInt(1, 2 ** 31);
let runs = 0;
do {
  const run = { ...cells[runs % cells.length], seed: wanted.seed ?? firstSeed + runs };
  // Before the run, so that a hang or a crash leaves its seed behind too.
  for (const [name, value] of Object.entries(run)) process.stdout.write(`--${name} ${value} `);
  const { steps, cycles, fallbacks } = await runModel(run);
  console.log(`passed: ${steps} steps, ${cycles} cycles, ${fallbacks} fallbacks`);
  runs++;
} while (Date.now() < deadlineMs);
console.log(`The heap agreed with the model in ${runs} runs.`);
