// Trials under each collector. runner.test.mjs has what is the same under any.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { availableCollectors, readResults, runBench } from 'forkmark';
import { distinct, MiB, scratchFolder } from '../../support/results.mjs';

describe('runBench', function () {
  this.timeout(180_000);
  const path = scratchFolder();

  it('gives every contestant the same work, and at least the cycles asked for', async () => {
    const collectors = [...availableCollectors(), 'v8'];
    const options = { collectors, live: '2m', cycles: 2, trials: 1, verify: true };
    const results = await runBench({ ...options, json: path('a.json'), trace: path('t.json') });
    assert.deepEqual([results.failures, results.warnings, results.complete], [[], [], true]);
    assert.deepEqual(distinct(results.trials, 'collector').sort(), collectors.toSorted());

    const none = results.trials.find(({ collector }) => collector === 'none');
    const others = results.trials.filter((trial) => trial !== none);
    assert.equal(distinct(others, 'operations').length, 1);
    assert.equal(distinct(others, 'checksum').length, 1);
    assert.ok(none.operations > 1000 && none.operations < others[0].operations);
    for (const { collector, cycles, latency, ...trial } of others) {
      assert.ok(latency.p50Ms <= latency.p999Ms && latency.p999Ms <= latency.maxMs);
      assert.ok(trial.peakMemoryBytes > 2 * MiB && trial.cpuMs > 0 && trial.noiseFloorMs > 0);
      assert.ok(trial.busyShare >= 0 && trial.busyShare <= 1 && trial.listeners === null);
      if (collector === 'v8') continue;
      assert.ok(cycles.length >= 2 && cycles.every((cycle) => cycle.collector === collector));
      assert.ok(cycles.every((cycle) => cycle.longestPauseMs <= trial.longestPauseMs));
      assert.ok(cycles.every((cycle) => cycle.peakMemoryBytes <= trial.peakMemoryBytes));
      assert.equal(trial.limitBytes, 5 * MiB);
    }

    assert.equal(new Set(others.map(({ underLoad }) => underLoad.rate)).size, 1);
    for (const { collector, lostMsPerCycle } of results.trials) {
      if (['v8', 'none'].includes(collector)) assert.equal(lostMsPerCycle, null);
    }

    assert.deepEqual(readResults(path('a.json')), results);
    assert.match(readFileSync(path('t.json'), 'utf8'), /barrier, trial 1: tree, 2 MiB live/);
    assert.deepEqual(readdirSync(path()), ['a.json', 't.json']);
  });

  it('names the collector that really ran, and lets v8 run without one', async () => {
    const tiny = { live: '256k', rates: 'max', trials: 1, operations: 50 };
    const [snapshot] = (await runBench({ ...tiny, collectors: 'Snapshot' })).trials;
    const [v8] = (await runBench({ ...tiny, collectors: 'V8' })).trials;
    assert.ok(availableCollectors().includes(snapshot.collector));
    assert.deepEqual([v8.operations, v8.checksum], [50, snapshot.checksum]);
  });

  it("gives the time lost in a cycle, which is a part of the run's", async () => {
    const options = { collectors: 'stw', live: '8m', rates: 'max', trials: 1 };
    const [{ lostMsPerCycle, cycles, elapsedMs }] = (await runBench(options)).trials;
    assert.ok(lostMsPerCycle !== null && lostMsPerCycle * cycles.length < elapsedMs);
  });
});
