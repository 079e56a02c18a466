// The time of a mark alone, on heaps of several shapes. Each cell is the median of 5 marks under
// `stw`, in a fresh process. With --against, another built checkout takes turns with this one.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { createRandom } from '../dist/base/random.js';
import { parseSize } from '../dist/base/sizes.js';
import { replayWorkload } from '../dist/bench/workloads/replay.js';
import { NAMED_WORKLOADS } from '../dist/bench/workloads/table.js';
import { tree } from '../dist/bench/workloads/tree.js';
import { buildLayout, LAYOUTS, NODE_BYTES } from '../test/support/layouts.mjs';
import { markdownTable } from './markdown-table.mjs';

const MARKS = 5;
const { values: flags } = parseArgs({
  options: {
    against: { type: 'string' },
    live: { type: 'string', default: '1GiB' },
    layout: { type: 'string', default: 'split' },
    threads: { type: 'string', default: '1' },
    // These are names of LAYOUTS, `aged tree`, built-in workloads, or heap files to replay.
    shapes: { type: 'string', default: ['aged tree', ...Object.keys(LAYOUTS)].join() },
  },
});
const liveBytes = parseSize(flags.live);

async function build(heap, shape) {
  if (shape in LAYOUTS) return buildLayout(heap, shape, liveBytes / NODE_BYTES);
  const workload =
    shape === 'aged tree' ? tree : (NAMED_WORKLOADS[shape] ?? (await replayWorkload(shape)));
  const declared = Object.entries(workload.parameters ?? {});
  const parameters = Object.fromEntries(declared.map(([name, entry]) => [name, entry.default]));
  const run = await workload.setup({ heap, liveBytes, parameters, random: createRandom(1) });
  // An operation replaces 1 KiB, so these replace the whole tree about twice.
  for (let i = 1; shape === 'aged tree' && i <= liveBytes / 512; i++) {
    run.operation();
    if (i % (liveBytes / 1024) === 0) heap.collectSync();
  }
}

/** Builds a heap, and then marks it once for each message. */
async function serve({ checkout, shape, markThreads }) {
  const { Heap } = createRequire(import.meta.url)(join(checkout, 'dist/index.js'));
  const options = { layout: flags.layout, limit: 2.5 * liveBytes, checked: false, auto: false };
  const heap = new Heap({ ...options, collector: 'stw', markThreads });
  await build(heap, shape);
  process.on('message', () => process.send(heap.collectSync()));
  process.send(heap.collectSync());
}

async function ask(child, message) {
  child.send(message);
  const [answer] = await once(child, 'message');
  return answer;
}

async function medianMarkMs(jobs) {
  const children = jobs.map(() => fork(fileURLToPath(import.meta.url), process.argv.slice(2)));
  const first = await Promise.all(children.map((child, i) => ask(child, jobs[i])));
  if (new Set(first.map((cycle) => cycle.liveObjects)).size > 1)
    throw new Error(`The marks of ${jobs[0].shape} disagree.`);
  const times = jobs.map(() => []);
  for (let round = 0; round < MARKS; round++)
    for (const [i, child] of children.entries()) times[i].push((await ask(child, {})).markMs);
  for (const child of children) child.kill();
  return times.map((list) => list.sort((a, b) => a - b)[MARKS >> 1]);
}

async function compare() {
  const here = fileURLToPath(new URL('..', import.meta.url));
  const columns = flags.threads.split(',').map((count) => ({
    head: `${count} thread(s), ms`,
    checkout: here,
    markThreads: Number(count),
  }));
  if (flags.against) columns.push({ head: 'Other, ms', checkout: flags.against, markThreads: 1 });
  const rows = [];
  for (const shape of flags.shapes.split(',')) {
    const times = await medianMarkMs(columns.map((column) => ({ ...column, shape })));
    const ratio = flags.against ? [(times[0] / times.at(-1)).toFixed(2)] : [];
    rows.push([shape, ...times.map(Math.round), ...ratio]);
  }
  const heads = ['Shape', ...columns.map(({ head }) => head), ...(flags.against ? ['Ratio'] : [])];
  console.log(markdownTable(heads, rows));
}

if (process.send) process.once('message', serve);
else await compare();
