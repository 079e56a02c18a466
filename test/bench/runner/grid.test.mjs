import assert from 'node:assert/strict';
import { availableCollectors } from 'forkmark';
import { describeCell } from '../../../dist/bench/results/cell.js';
import { commandFor } from '../../../dist/bench/runner/command.js';
import { layOutGrid } from '../../../dist/bench/runner/grid.js';
import { readOptions } from '../../../dist/bench/runner/options.js';
import { schedule } from '../../../dist/bench/runner/schedule.js';
import { joinSplitValues } from '../../../dist/cli/bench-words.js';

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
      'stw stw:proportional:2 stw#2 stw:split copy:split:proportional:1.5',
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

  it('runs the default in one layout, without what this machine lacks', async () => {
    const labels = (await trialsFor({ trials: 1 })).map((trial) => trial.split('/').at(-1));
    for (const name of ['stw', 'fork', 'barrier']) {
      assert.equal(labels.includes(`${name}:split`), availableCollectors().includes(name), name);
    }
    assert.deepEqual(
      labels.filter((label) => !label.endsWith(':split')),
      ['v8'],
    );
    assert.deepEqual(labels.slice(-3), ['copy:split', 'barrier:split', 'v8']);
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
    assert.equal(trials[0], 'tree, 64 MiB live, smallest heap/1/stw:split');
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

describe('options as people type them', () => {
  const ratesOf = (rates) => readOptions({ rates }).paces.map(({ rate }) => rate);

  it('have commas between thousands, where nothing else can be meant', () => {
    assert.deepEqual(['10,000', '1,250,000, 5k', '12, 500'].map(ratesOf), [
      [1e4],
      [1.25e6, 5000],
      [12, 500],
    ]);
    const { operations, liveSizes } = readOptions({ operations: '12,500', live: '1,024 KB' });
    assert.deepEqual([operations, liveSizes], [12_500, [2 ** 20]]);
  });

  it('get a warning where a list could be a number, and are repeated so that it cannot', async () => {
    const settings = readOptions({ collectors: 'stw', rates: '100,200' });
    assert.match(settings.warnings.join(), /'100,200' could be one number or a list/);
    assert.match(commandFor(settings, (await layOutGrid(settings)).points), /--rate '100, 200'/);
  });

  it('have minutes in a time', () => {
    const timeouts = ['1m', '30s', '2 min', '500ms', '1h', '7'];
    assert.deepEqual(
      timeouts.map((timeoutSeconds) => readOptions({ timeoutSeconds }).timeoutMs),
      [60_000, 30_000, 120_000, 500, 3_600_000, 7000],
    );
  });

  it('are put together where the shell split them, up to a program', () => {
    const words = '--live 64 MB, 1 GB --collectors STW, fork , v8 --timeout=30 s tree -- job 1, 2';
    assert.equal(
      joinSplitValues(words.split(' ')).join('|'),
      '--live|64 MB, 1 GB|--collectors|STW, fork , v8|--timeout=30 s|tree|--|job|1,|2',
    );
  });

  const upTo = (length) => Array.from({ length }, (_, i) => i + 2);
  for (const [options, message] of [
    [{ rates: '12,500' }, /'12,500' could be one number or a list/],
    [{ rates: '1,000,5,000' }, /could be one number or a list/],
    [{ live: '1,5g' }, /Give each its unit/],
    [{ timeoutSeconds: '5k' }, /written as 30, 30s or 2m/],
    [{ live: upTo(1e4), heapFactors: upTo(1e4) }, /make 100,000,000 combinations/],
    [{ trials: 1000, seed: upTo(1000) }, /has 1,000,000 trials/],
    [{ operations: '1m', rates: 1 }, /at least 34 days/],
    [{ operations: 1e15 }, /at least 694 days/],
    [{ cycles: 1e9 }, /at least \d+ days/],
  ]) {
    it(`are refused with ${message}`, () =>
      assert.rejects(trialsFor({ collectors: 'stw', ...options }), {
        code: 'ERR_INVALID_ARGUMENT',
        message,
      }));
  }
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
