import assert from 'node:assert/strict';
import { availableCollectors } from 'forkmark';
import { describeCell } from '../../../dist/bench/results/cell.js';
import { commandFor } from '../../../dist/bench/runner/command.js';
import { layOutGrid } from '../../../dist/bench/runner/grid.js';
import { readOptions } from '../../../dist/bench/runner/options.js';
import { schedule } from '../../../dist/bench/runner/schedule.js';

async function trialsFor(options) {
  const settings = readOptions(options);
  const entries = schedule((await layOutGrid(settings)).points, settings);
  return entries.map(
    ({ point, contestant: { label }, round }) => `${describeCell(point.cell)}/${round}/${label}`,
  );
}

describe('the grid', () => {
  const grid = {
    collectors: 'barrier,STW',
    live: '1m, 2 MiB,1024kb',
    heapFactors: '2,3x',
    rates: 'max,5k',
  };

  it('has every combination once', async () => {
    const trials = await trialsFor(grid);
    assert.deepEqual([trials.length, new Set(trials).size], [48, 48]);
    assert.ok(trials.includes('tree, 2 MiB live, 3× heap, at 5000 ops/s/3/barrier'));
  });

  it('interleaves collectors, in an order that turns', async () => {
    const trials = await trialsFor({ collectors: 'v8,barrier,stw' });
    const order = trials.map((trial) => trial.split('/').at(-1)).join(' ');
    assert.equal(order, 'stw barrier v8 barrier v8 stw v8 stw barrier');
  });

  it('tells layouts and policies apart inside one cell', async () => {
    const labelsFor = async (options) =>
      (await trialsFor({ ...options, trials: 1 }))
        .map((trial) => trial.split('/').at(-1))
        .join(' ');
    assert.equal(
      await labelsFor({ collectors: 'stw,copy:Split,barrier:inline,v8', layouts: 'inline,split' }),
      'stw stw:split copy:split barrier v8',
    );
    assert.equal(
      await labelsFor({
        collectors: 'stw,copy:proportional:1.50:split,stw:latest',
        policies: 'latest,proportional:2x',
      }),
      'stw stw:proportional:2 stw#2 copy:split:proportional:1.5',
    );
  });

  it('splits into even shards that make up the whole', async () => {
    const shards = await Promise.all(
      [1, 2, 3, 4, 5].map((i) => trialsFor({ ...grid, shard: `${i}/5` })),
    );
    assert.deepEqual(shards.flat().sort(), (await trialsFor(grid)).sort());
    assert.deepEqual(
      shards.map((shard) => shard.length),
      [10, 10, 10, 10, 8],
    );
  });

  it('leaves out of the default what this machine lacks', async () => {
    const labels = (await trialsFor({ trials: 1 })).map((trial) => trial.split('/').at(-1));
    for (const name of ['stw', 'fork', 'barrier']) {
      assert.equal(labels.includes(name), availableCollectors().includes(name), name);
    }
    assert.deepEqual(labels.slice(0, 2), ['stw', 'stw:split']);
    assert.deepEqual(labels.slice(-3), ['copy:split', 'barrier', 'v8']);
  });

  it('refuses a named collector that this machine lacks', async () => {
    const collectors = process.platform === 'win32' ? 'fork' : 'pss';
    await assert.rejects(trialsFor({ collectors }), {
      code: 'ERR_UNSUPPORTED',
      message: /it needs/,
    });
  });

  it('takes lists of limits, mark threads and seeds', async () => {
    const lists = { limits: '3m,5000001', markThreads: '1,2', seed: '7,8' };
    const settings = readOptions({ collectors: 'stw', live: '1m', trials: 2, ...lists });
    const { points } = await layOutGrid(settings);
    assert.deepEqual(
      points.map(({ cell, limitBytes }) => [describeCell(cell), limitBytes]),
      [
        ['tree, 1 MiB live, 3 MiB limit', 3_145_728],
        ['tree, 1 MiB live, 3 MiB limit, 2 mark threads', 3_145_728],
        ['tree, 1 MiB live, 4.77 MiB limit', 5_000_001],
        ['tree, 1 MiB live, 4.77 MiB limit, 2 mark threads', 5_000_001],
      ],
    );
    const rounds = schedule(points.slice(0, 1), settings).map((e) => `${e.round}:${e.seed}`);
    assert.deepEqual(rounds, ['1:7', '2:8', '3:7', '4:8']);
    assert.match(
      commandFor(settings, points),
      /--limit 3MiB,5000001 .*--seed 7,8 --mark-threads 1,2$/,
    );
  });

  it('searches once for the smallest heap of each collector that has a limit', async () => {
    const trials = await trialsFor({ minHeap: true });
    assert.equal(trials[0], 'tree, 64 MiB live, smallest heap/1/stw');
    assert.ok(trials.every((trial) => trial.includes('/1/') && !trial.endsWith('v8')));
  });

  it('gives the command that repeats it', async () => {
    const settings = readOptions({
      ...grid,
      live: ['1.5g', 1_000_001],
      verify: true,
      shard: '1/2',
    });
    assert.equal(
      commandFor(settings, (await layOutGrid(settings)).points),
      'forkmark bench --workload tree --collectors barrier,stw --live 1.5GiB,1000001 --heap-factor 2,3 ' +
        '--rate max,5000 --cycles 3 --trials 3 --seed 1 --shard 1/2 --verify',
    );
  });
});

describe("a workload's cell", () => {
  it('is another one under FORKMARK_STRESS', async () => {
    const before = process.env.FORKMARK_STRESS ?? '';
    process.env.FORKMARK_STRESS = '1';
    const { points } = await layOutGrid(readOptions({ collectors: 'stw' })).finally(() => {
      if (before === '') delete process.env.FORKMARK_STRESS;
      else process.env.FORKMARK_STRESS = before;
    });
    assert.match(describeCell(points[0].cell), /FORKMARK_STRESS=1/);
  });
});
