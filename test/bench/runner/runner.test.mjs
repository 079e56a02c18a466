// Harness: one-build
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { readResults, runBench, summariseResults } from 'forkmark';
import { distinct, MiB, scratchFolder } from '../../support/results.mjs';
import { TROUBLE } from './fixtures/troubled.mjs';

const troubled = fileURLToPath(new URL('fixtures/troubled.mjs', import.meta.url));
const benchTroubled = (trouble, options) =>
  runBench({
    workloads: troubled,
    parameters: { trouble },
    collectors: 'stw,barrier',
    rates: 'max',
    trials: 1,
    ...options,
  });

describe("runBench's runner", function () {
  this.timeout(180_000);
  const path = scratchFolder();

  it("runs the manual's example, at the live size asked for", async () => {
    const workloads = fileURLToPath(
      new URL('../../../docs/examples/chains-workload.mjs', import.meta.url),
    );
    const options = { workloads, collectors: 'snapshot', live: '1m', trials: 1, verify: true };
    const [{ workload, parameters, cycles }] = (await runBench({ ...options, rates: 'max' }))
      .trials;
    assert.deepEqual([workload, parameters], ['chains', { length: 16 }]);
    assert.ok(
      cycles.length >= 3 && cycles.every(({ liveBytes }) => Math.abs(liveBytes / MiB - 1) < 0.05),
    );
  });

  it('runs each layout in one cell, with one checksum', async () => {
    const options = {
      collectors: 'stw,copy:split',
      layouts: 'inline,split',
      live: '1m',
      rates: 'max',
      trials: 1,
    };
    const results = await runBench({ ...options, cycles: 1 });
    const [{ contestants }, ...otherCells] = summariseResults(results);
    assert.deepEqual([results.failures, otherCells], [[], []]);
    assert.deepEqual(distinct(contestants, 'label'), ['stw', 'stw:split', 'copy:split']);
    assert.equal(distinct(results.trials, 'checksum').length, 1);
  });

  it('gives the heap the layout that the label says', async () => {
    writeFileSync(
      path('told.mjs'),
      'export default { setup: ({ heap }) => ({ operation() {}, checksum: () => heap.layout }) };',
    );
    writeFileSync(
      path('v.mjs'),
      "export default { name: 'v', collector: 'stw', layout: 'split' };",
    );
    const collectors = ['stw', 'stw:split', path('v.mjs')];
    const options = { workloads: path('told.mjs'), live: '1m', rates: 'max', operations: 10 };
    const { trials } = await runBench({ ...options, collectors, trials: 1 });
    assert.deepEqual(
      trials.map(({ label, layout, checksum }) => `${label} ${layout} ${checksum}`),
      ['stw inline inline', 'stw:split split split', 'v split split'],
    );
  });

  it("times the workload's cycle listeners, and gives each seed its own work", async () => {
    writeFileSync(
      path('listens.mjs'),
      `export default { setup({ heap, random }) {
        const drawn = random();
        heap.on('cycle', () => { for (const end = performance.now() + 5; performance.now() < end; ); });
        return { operation: () => void heap.arrays.alloc(255), checksum: () => drawn };
      } };`,
    );
    const options = { collectors: 'stw', live: '256k', rates: 'max', trials: 1, seed: [1, 2] };
    const { trials, failures } = await runBench({ ...options, workloads: path('listens.mjs') });
    assert.deepEqual([failures, distinct(trials, 'checksum').length], [[], 2]);
    for (const { listeners, cycles } of trials) {
      assert.equal(listeners.count, cycles.length);
      assert.ok(listeners.longestMs >= 5 && listeners.totalMs >= 5 * cycles.length);
    }
  });

  it('runs a collector against itself', async () => {
    const results = await benchTroubled(TROUBLE.none, { collectors: 'stw,stw' });
    assert.deepEqual(summariseResults(results)[0].winners.peakMemoryBytes.toSorted(), [
      'stw',
      'stw#2',
    ]);
  });

  for (const [trouble, code, message] of [
    ['throws', 'ERR_TRIAL_THREW', /RangeError: no more cheese .*troubled\.mjs:\d+/],
    ['crashes', 'ERR_TRIAL_CRASHED', /SIGKILL|status 1/],
    ['exits', 'ERR_TRIAL_CRASHED', /exited with status 0 during run/],
    ['leaks', 'ERR_HEAP_EXHAUSTED', /limit/],
  ]) {
    it(`fails a trial that ${trouble}, and keeps the other`, async () => {
      const { trials, failures } = await benchTroubled(TROUBLE[trouble]);
      assert.deepEqual(distinct(trials, 'collector'), ['barrier']);
      assert.deepEqual(
        failures.map((failure) => [failure.collector, failure.code]),
        [['stw', code]],
      );
      assert.match(failures[0].message, message);
    });
  }

  it('ends a trial that hangs', async () => {
    const { failures, complete } = await benchTroubled(TROUBLE.hangs, {
      collectors: 'stw',
      timeoutSeconds: 3,
    });
    assert.deepEqual([distinct(failures, 'code'), complete], [['ERR_TRIAL_HUNG'], true]);
    assert.match(failures[0].message, /no progress for 3 s/);
  });

  it('reports checksums that differ between collectors', async () => {
    const { failures } = await benchTroubled(TROUBLE.miscounts);
    assert.deepEqual(distinct(failures, 'code'), ['ERR_CHECKSUM']);
    assert.match(failures[0].message, /but stw got -1/);
  });

  it("fails a checksum that differs from the workload's model, in a module with no forkmark beside it", async () => {
    const source = `import { defineWorkload } from 'forkmark';
      export default defineWorkload({
        setup: async () => ({ operation() {}, checksum: () => 1n }), expectedChecksum: () => 2n });`;
    writeFileSync(path('mine.mjs'), source);
    const options = { workloads: path('mine.mjs'), collectors: 'stw', trials: 1, operations: 10 };
    const { trials, failures } = await runBench(options);
    assert.deepEqual([trials, failures[0].workload], [[], 'mine.mjs']);
    assert.match(failures[0].message, /is 1, but should be 2/);
  });

  it('makes every operation behind a stall late', async () => {
    const options = { collectors: 'stw', rates: '1k', operations: 400 };
    const [trial] = (await benchTroubled(TROUBLE.stalls, options)).trials;
    assert.ok(trial.lateOperations >= 195, `${trial.lateOperations} were late`);
    assert.ok(trial.latency.p99Ms >= 190);
  });

  it('goes on under one load, in which a stall makes a queue', async () => {
    const options = { collectors: 'stw,barrier,none', rates: undefined, operations: 2000 };
    const { trials, failures } = await benchTroubled(TROUBLE.stallsLater, options);
    const [stw, barrier, none] = trials;
    assert.deepEqual([failures, none.underLoad], [[], null]);
    assert.equal(stw.underLoad.rate, barrier.underLoad.rate);
    assert.ok(stw.underLoad.latency.p99Ms >= 190 && stw.underLoad.lateOperations > 20);
    for (const { checksum, warmUpOperations, underLoad } of [stw, barrier]) {
      assert.equal(checksum, warmUpOperations + 2000 + 2000);
      assert.ok(underLoad.cycles >= 1);
    }
  });

  it("runs at shares of one measure of the baseline's throughput, though it is not entered", async () => {
    const options = { collectors: 'barrier', rates: '20%,40 %' };
    const { trials, command } = await benchTroubled(TROUBLE.none, options);
    assert.deepEqual(distinct(trials, 'rateShare'), [0.2, 0.4]);
    assert.ok(Math.abs(trials[1].rate / trials[0].rate - 2) < 0.03);
    for (const { rate, operations, elapsedMs, underLoad, lostMsPerCycle } of trials) {
      assert.ok(elapsedMs >= (1000 * (operations - 1)) / rate);
      assert.deepEqual([underLoad, lostMsPerCycle], [null, null]);
    }
    assert.match(command, /--rate 20%,40% /);
  });

  it('says so when the baseline fails, and so sets no rate', async () => {
    const options = { collectors: 'barrier', rates: undefined };
    const { trials, warnings } = await benchTroubled(TROUBLE.throws, options);
    assert.deepEqual(distinct(trials, 'underLoad'), [null]);
    assert.match(warnings.join(), /^Nothing ran under load .*no more cheese/);
    const { failures } = await benchTroubled(TROUBLE.throws, { ...options, rates: '33%' });
    assert.match(failures[0].message, /^stw, whose throughput sets the rate, failed.*cheese/);
  });

  it('lengthens every trial when the warm-up overrates the allocation', async () => {
    const [plain] = (await benchTroubled(TROUBLE.none, { collectors: 'stw' })).trials;
    const { trials } = await benchTroubled(TROUBLE.fades);
    assert.equal(distinct(trials, 'operations').length, 1);
    assert.ok(trials.every((trial) => trial.cycles.length >= 3));
    assert.ok(trials[0].operations > 1.5 * plain.operations);
  });

  it('repeats earlier trials when a later one has to overrun the plan', async () => {
    const { trials } = await benchTroubled(TROUBLE.fadesElsewhere);
    assert.deepEqual(distinct(trials, 'collector').sort(), ['barrier', 'stw']);
    assert.equal(distinct(trials, 'operations').length, 1);
    assert.ok(trials.every((trial) => trial.cycles.length >= 3));
  });

  it('warns of a workload that never brings on a cycle', async () => {
    const { trials, warnings } = await benchTroubled(TROUBLE.idles);
    assert.deepEqual(
      trials.map(({ cycles }) => cycles),
      [[], []],
    );
    assert.deepEqual(warnings, ['troubled.mjs allocates too little to bring on 3 cycles.']);
  });

  it('fails a trial at once if it would take hours', async () => {
    const { failures } = await runBench({ collectors: 'stw', live: '2m', rates: 1, trials: 1 });
    assert.match(failures[0].message, /would take over an hour.*--operations/);
  });

  it('has saved each trial by the time the next starts, and stops when told to', async () => {
    const stop = new AbortController();
    let saved;
    const onProgress = ({ trialsDone }) => {
      if (trialsDone < 1 || stop.signal.aborted) return;
      saved = readResults(path('a.json'));
      stop.abort();
    };
    const options = { json: path('a.json'), signal: stop.signal, onProgress };
    const results = await benchTroubled(TROUBLE.none, options);
    assert.deepEqual([results.trials.length, results.failures, results.complete], [1, [], false]);
    assert.deepEqual(saved, results);
  });

  for (const [options, message] of [
    [{ workloads: 'tre' }, /Did you mean 'tree'/],
    [{ workloads: './absent.mjs' }, /no workload file '.\/absent.mjs'/],
    [{ workloads: { setup() {} } }, /give the path of the module/],
    [
      { workloads: fileURLToPath(new URL('../../support/results.mjs', import.meta.url)) },
      /exports no workload/,
    ],
    [{ workloads: troubled, collectors: 'v8' }, /has no setupV8/],
    [{ workloads: troubled, parameters: { truble: 1 } }, /Did you mean 'trouble'/],
    [
      { workloads: troubled, parameters: { trouble: '1,1.5' } },
      /whole number from 0 up to 11, not 1.5/,
    ],
    [{ parameters: { writes: 1 } }, /tree has none/],
    [{ collectors: 'stw,barier' }, /Did you mean 'barrier'/],
    [{ collectors: ' , ' }, /list of collectors is empty/],
    [{ live: '1m,lots' }, /live size must be .* not 'lots'/],
    [{ workloads: 'queue', live: '1m,900t' }, /does not fit in memory: queue, 900 TiB live/],
    [{ live: 64 }, /Cannot run tree, 64 B live.* limit must be from/],
    [{ heapFactors: 1 }, /heap factor must be a number above 1/],
    [{ heapFactors: 2, limits: '1g' }, /heap factor or a limit, not both/],
    [{ live: '4m', limits: '8m,4m' }, /limit of 4 MiB cannot hold the 4 MiB that tree keeps alive/],
    [{ minHeap: true, equalMemory: true }, /smallest heap or for equal memory, not both/],
    [{ minHeap: true, heapFactors: '2,3' }, /starts from one limit/],
    [{ minHeap: true, collectors: 'stw,v8' }, /v8 has no limit: leave it out of --min-heap/],
    [{ equalMemory: true, collectors: 'none' }, /none never collects.*--equal-memory/],
    [{ markThreads: '1,0' }, /mark threads must be a whole number from 1/],
    [{ seed: '1,x' }, /seed must be a whole number/],
    [{ rates: 0 }, /rate must be/],
    [{ rates: '0%' }, /a share such as 33%, or 'max', not '0%'/],
    [{ collectors: 'stw:spilt' }, /Did you mean 'split'/],
    [{ collectors: 'stw:split:inline' }, /more than one layout/],
    [{ collectors: 'v8:split' }, /takes no layout or policy/],
    [{ policies: 'latest:2' }, /latest or proportional:N/],
    [{ policies: 'proportional:0' }, /proportional.* not 0/],
    [{ trials: '2.5' }, /trials must be a whole number/],
    [{ cycles: 1, operations: 1 }, /not both/],
    [{ shard: '0/4' }, /I from 1 to N/],
    [{ json: '.' }, /it is a folder/],
    [{ heapFactor: 2 }, /Did you mean 'heapFactors'/],
  ]) {
    it(`refuses to start, with ${message}`, async () => {
      const onProgress = () => assert.fail('A trial started.');
      await assert.rejects(runBench({ ...options, onProgress }), {
        code: 'ERR_INVALID_ARGUMENT',
        message,
      });
    });
  }
});
