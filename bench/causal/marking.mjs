// The tree workload beside a long list that only the marker ever reads. The list always has the same
// links in the same memory, but each link that is shuffled costs the marker a cache miss. So
// shuffling fewer really speeds up the mark, and changes nothing else.
import { Heap, NULL } from 'forkmark';
import { progress } from 'forkmark/causal';
import { createRandom } from '../../dist/base/random.js';
import { median } from '../../dist/bench/statistics/statistics.js';
import { tree } from '../../dist/bench/workloads/tree.js';
import { timeSteps } from './time-steps.mjs';

const MiB = 2 ** 20;
const LINKS = 2 ** 18;

const { collector, shuffledShare, seconds } = JSON.parse(process.argv[2]);
const heap = new Heap({ collector, limit: 40 * MiB, checked: false, auto: false });
const random = createRandom(1);

const Link = heap.shape('Link', { next: 'ref', a: 'f64', b: 'f64', c: 'f64' });
const links = Array.from({ length: LINKS }, () => Link.alloc());
for (let i = LINKS - 1; i > 0; i--) {
  const j = random.int(i + 1);
  if (i < shuffledShare * LINKS) [links[i], links[j]] = [links[j], links[i]];
}
for (const [i, link] of links.entries()) Link.fields.next.set(link, links[i + 1] ?? NULL);
heap.root(links[0]);

const { operation } = await tree.setup({ heap, liveBytes: 8 * MiB, random, parameters: {} });
const marksMs = [];
heap.on('cycle', ({ markMs }) => marksMs.push(markMs));

function step() {
  for (let i = 0; i < 32; i++) {
    operation();
    heap.safepoint();
  }
  progress('step');
}

timeSteps(seconds, step, () => ({ markMs: median(marksMs) }));
heap.close();
