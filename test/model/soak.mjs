// Runs the model test on seed after seed, until the time is up or a run fails.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { availableCollectors } from 'forkmark';
import { runModel } from './run.mjs';
import { SCENARIOS } from './scenarios.mjs';

function positive(text) {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

const command = new Command('npm run test:soak --')
  .option('--minutes <n>', 'how long to go on', positive, 30)
  .option('--seed <n>', 'repeat this seed, rather than take new ones', positive)
  .addOption(new Option('--scenario <name>', 'only this one').choices(Object.keys(SCENARIOS)))
  .addOption(new Option('--collector <name>', 'only this one').choices(availableCollectors()))
  .parse();
const wanted = command.opts();

const cells = Object.entries(SCENARIOS)
  .flatMap(([scenario, { collectors }]) => collectors.map((collector) => ({ scenario, collector })))
  .filter((cell) => Object.entries(cell).every(([key, name]) => (wanted[key] ?? name) === name));
if (cells.length === 0) command.error(`'${wanted.scenario}' does not run under that collector.`);

const deadlineMs = Date.now() + wanted.minutes * 60_000;
let runs = 0;
do {
  const { scenario, collector } = cells[runs++ % cells.length];
  const seed = wanted.seed ?? randomInt(1, 2 ** 31);
  // Before the run, so that a hang or a crash leaves its seed behind too.
  process.stdout.write(`--scenario ${scenario} --collector ${collector} --seed ${seed}: `);
  const { steps, cycles, fallbacks } = await runModel({ scenario, collector, seed });
  console.log(`${steps} steps, ${cycles} cycles, ${fallbacks} fallbacks`);
} while (Date.now() < deadlineMs);
console.log(`The heap agreed with the model in ${runs} runs.`);
