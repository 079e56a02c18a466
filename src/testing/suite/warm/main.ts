// The warm process. It lives as long as its socket to the runner's process is open.
import { Socket } from 'node:net';
import { stopCoverage } from 'node:v8';
import { readJsonLines } from '../lines.js';
import { CONTROL_FD, type Recipe, type Reply, type Request } from '../protocol.js';
import { earlyPreloads, loadPreload, recordModules } from '../worker/preload.js';
import { workerSideOf } from '../worker/script.js';
import { Cloner } from './cloner.js';
import { watchForHazards } from './hazards.js';

const control = new Socket({ fd: CONTROL_FD });
const reply = (message: Reply) => void control.write(`${JSON.stringify(message)}\n`);
const cloner = new Cloner(reply);

async function warm(recipe: Recipe, sample: unknown): Promise<void> {
  const side = workerSideOf(recipe);
  if (recipe.entry !== undefined) await side.warmUp?.(recipe.entry, sample);
  const findHazard = await watchForHazards();
  const finishRecord = recordModules(recipe);
  for (const preload of earlyPreloads(recipe)) {
    // With nothing else to wait for, a preload that never finishes then ends this process.
    control.unref();
    await loadPreload(preload, recipe);
    control.ref();
    const hazard = await findHazard();
    if (hazard !== undefined) {
      const reason = `--preload ${preload.name} leaves ${hazard}, which a clone cannot use. Close it there, or leave it to the tests.`;
      return reply({ kind: 'refused', reason });
    }
  }
  await finishRecord();
  reply({ kind: 'ready' });
  cloner.begin(recipe);
}

readJsonLines<Request>(control, (request) => {
  if (request.kind === 'start') cloner.start(request.id, request.job);
  else if (request.kind === 'kill') cloner.kill(request.id, request.signal);
  else {
    warm(request.recipe, request.sample).catch((thrown) => {
      console.error(thrown);
      process.exit(1);
    });
  }
});

control.on('close', () => {
  // Each clone has reported what the preloads covered.
  stopCoverage();
  cloner.killAll();
  process.exit(0);
});
