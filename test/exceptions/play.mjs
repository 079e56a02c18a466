// Runs inside an instrumented copy of the package: plays each scene until no tick is left to strike.
// The argument is JSON: the heap's `options`, the titles of the `scenes` unless all are wanted, and
// its `share` of the common sites unless it has them all.
// Load striker.mjs first, with `--import`.
import { writeSync } from 'node:fs';
import { observers } from '../../dist/trace/observer.js';
import { disarmFaults } from '../support/heaps.mjs';
import { SCENES } from './scenes.mjs';
import { Stage } from './stage.mjs';
import { isStrike, striker } from './striker.mjs';

const { options, scenes = Object.keys(SCENES), share } = JSON.parse(process.argv[2]);
if (share) striker.takeShare(share);
const say = (line) => writeSync(1, `${line}\n`);

// What is thrown in a turn of the event loop has no caller. A program may still outlive it.
process.on('uncaughtException', (thrown) => {
  if (!isStrike(thrown)) say(`WRONG: ${striker.strike?.name}: uncaught ${thrown}`);
});

for (const title of scenes) {
  const scene = SCENES[title];
  let stage;
  do {
    striker.beginPlay(title);
    if (stage?.heap.closed ?? true) stage = new Stage({ ...options, ...scene.options });
    try {
      stage.reset();
      await scene.play(stage);
      await stage.checkEnding();
      if (scene.needsNewHeap) stage.heap.close();
    } catch (thrown) {
      striker.endStep();
      say(`WRONG: ${title}: ${striker.strike?.name}: ${thrown.message.split('\n')[0]}`);
      stage.heap.close();
    }
    disarmFaults();
  } while (striker.strike !== null);
  observers.clear();
  stage.heap.close();
}
