// A worker where no clone can be made.
import { FRESH_VARIABLE, type Job, type Recipe } from '../protocol.js';
import { earlyPreloads, loadPreload, recordModules } from './preload.js';
import { runScript, UNFINISHED } from './script.js';

async function main({ recipe, job }: { recipe: Recipe; job: Job }): Promise<void> {
  process.exitCode = UNFINISHED;
  const finishRecord = recordModules(recipe);
  for (const preload of earlyPreloads(recipe)) await loadPreload(preload, recipe);
  await finishRecord();
  process.exitCode = undefined;
  await runScript(recipe, job);
}

const order = JSON.parse(process.env[FRESH_VARIABLE] as string);
delete process.env[FRESH_VARIABLE];
void main(order);
