// Harness: one-build
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import {
  compareWithBaseline,
  formatCsv,
  formatHtml,
  formatResults,
  mergeResults,
  readResults,
  runBench,
  summariseResults,
} from 'forkmark';
import { resultsOf, scratchFolder, trial } from '../../support/results.mjs';

describe("a user's variant", () => {
  const path = scratchFolder();
  const small = { live: '4m', rates: 'max', trials: 1 };
  function moduleOf(source, name = 'mine.mjs') {
    writeFileSync(path(name), source);
    return path(name);
  }
  const variantOf = (fields, name) => moduleOf(`export default ${JSON.stringify(fields)}`, name);

  /** This workload keeps nothing alive, and its checksum shows the parameters that it was given. */
  const garbage = () =>
    moduleOf(
      `export default { setup: ({ heap, parameters }) => ({
        operation: () => void heap.arrays.alloc(255), checksum: () => JSON.stringify(parameters) }) };`,
      'work.mjs',
    );

  it("runs the manual's example, whose policy brings on more cycles", async () => {
    const manual = readFileSync(new URL('../../../docs/benchmarks.md', import.meta.url), 'utf8');
    const eager = moduleOf(/\/\/ eager\.mjs.*?(?=```)/s.exec(manual)[0]);
    // Under its own collector, the number of cycles also depends on how long each mark takes.
    const paused = moduleOf(
      "import eager from './mine.mjs'; export default { ...eager, name: 'paused', collector: 'stw' };",
      'paused.mjs',
    );
    const { trials, failures } = await runBench({ ...small, collectors: ['stw', eager, paused] });
    assert.deepEqual(
      [failures, trials.map(({ label }) => label)],
      [[], ['stw', 'eager', 'paused']],
    );
    assert.deepEqual([trials[1].policy, trials[1].checksum], ['custom', trials[0].checksum]);
    assert.ok(trials[2].cycles.length > trials[0].cycles.length);
  });

  it('keeps its name as text everywhere, and is not the baseline', async () => {
    const name = '=<b>"mine"</b>, \u001b[2J';
    const mine = variantOf({ name, collector: 'stw', markThreads: 2 });
    const files = { json: path('r.json'), trace: path('t.json') };
    const first = await runBench({ ...small, collectors: [mine, 'stw'], ...files });
    const results = mergeResults([readResults(files.json), first]);
    const [{ contestants, baseline }] = summariseResults(results);
    assert.deepEqual([contestants.map(({ label }) => label), baseline], [['stw', name], 'stw']);
    assert.match(
      formatResults(results, { details: true, columns: Infinity }),
      /\\u001b\[2J is stw with .* and 2 mark threads/,
    );
    assert.ok(formatCsv(results).includes(`,stw,"'=<b>""mine""</b>, `));
    assert.ok(!formatHtml(results).includes('<b>"mine"'));
    const { traceEvents } = JSON.parse(readFileSync(files.trace, 'utf8'));
    assert.ok(traceEvents.some(({ args }) => args?.name?.startsWith(`${name}, trial 1`)));
    assert.equal(compareWithBaseline(results, first).compared, 2);
    assert.match(results.command, /--collectors \S*mine\.mjs'?,stw/);
  });

  it('follows --policy unless it has its own', async () => {
    const plain = variantOf({ name: 'plain', collector: 'stw' });
    const own = moduleOf(
      `import { policies } from 'forkmark';
       export default { name: 'own', collector: 'stw', policy: policies.latest() };`,
      'own.mjs',
    );
    const options = { collectors: [own, plain], heapFactors: 6, policies: 'proportional:2' };
    const { trials } = await runBench({ ...small, ...options, cycles: 1 });
    assert.deepEqual(
      trials.map(({ label }) => label),
      ['own', 'plain:proportional:2'],
    );
    assert.ok(trials[1].cycles.length > trials[0].cycles.length);
  });

  it('sweeps a parameter of its own, which the workload does not see', async () => {
    const mine = moduleOf(`export default { name: 'mine', collector: 'stw',
      parameters: { at: { default: 0.9 }, other: { default: 7 } },
      policy: ({ at }) => ({ startAtBytes: ({ limitBytes }) => at * limitBytes }) };`);
    const options = {
      workloads: garbage(),
      collectors: mine,
      operations: 20_000,
      parameters: { AT: '0.1,0.8' },
    };
    const { trials } = await runBench({ ...small, ...options });
    assert.deepEqual(
      trials.map((t) => [t.parameters, t.collectorParameters, t.checksum]),
      [0.1, 0.8].map((at) => [{ at }, { at, other: 7 }, '{}']),
    );
    assert.ok(trials[0].cycles.length > 4 * trials[1].cycles.length);
  });

  it('can be a whole collector, in both layouts, with its parameters and its marking time', async () => {
    const mine = moduleOf(`import { defineCollector } from 'forkmark';
      export default defineCollector({ name: 'mine', parameters: { idleMs: { default: 0 } },
        create(heap, { idleMs }) {
          const grey = [];
          const reach = (ref) => heap.mark(ref) && grey.push(ref);
          return {
            begin: () => heap.forEachRoot(reach),
            step() {
              for (const end = performance.now() + idleMs; performance.now() < end; );
              while (grey.length > 0) heap.forEachRef(grey.pop(), reach);
              return true;
            },
            onStore: (holder, oldRef) => heap.marking && reach(oldRef),
          };
        } });`);
    const options = {
      live: '512k',
      cycles: 1,
      layouts: 'inline,split',
      parameters: { idleMs: 30 },
    };
    const results = await runBench({ ...small, ...options, collectors: ['stw', mine] });
    assert.deepEqual(results.failures, []);
    const [{ contestants, against }] = summariseResults(results);
    assert.deepEqual([...against].flat(), ['mine', 'stw', 'mine:split', 'stw:split']);
    for (const { markMs, trials } of contestants.filter(({ collector }) => collector === 'mine')) {
      assert.ok(markMs >= 30, `${markMs}`);
      assert.ok(
        trials[0].cycles.every(({ collector, fallback }) => collector === 'mine' && !fallback),
      );
    }
  });

  it("sweeps a built-in collector's nursery, and faults in no more than that", async () => {
    const options = {
      live: '1m',
      limits: '96m',
      operations: 60_000,
      parameters: { nurseryMiB: 1 },
    };
    const results = await runBench({
      ...small,
      ...options,
      collectors: 'stw,generational',
      workloads: garbage(),
    });
    const [stw, generational] = results.trials;
    assert.deepEqual(
      [stw.collectorParameters, generational.collectorParameters],
      [{}, { nurseryMiB: 1 }],
    );
    // The run allocates 58.6 MiB, however fast it goes.
    assert.ok(generational.cycles.length > 50, `${generational.cycles.length} cycles`);
    assert.ok(generational.peakMemoryBytes < stw.peakMemoryBytes - 16 * 2 ** 20);
  });

  it('is pooled with a warning if it changed between two runs', () => {
    const as = (collector) => resultsOf([trial(collector, { label: 'x', variant: { name: 'x' } })]);
    assert.match(mergeResults([as('fork'), as('copy')]).warnings.join(), /x is not the same/);
    assert.deepEqual(mergeResults([as('fork'), as('fork')]).warnings, []);
  });

  it('is refused a value out of range, and a name that the workload has too', async () => {
    const collectors = variantOf({ ...good, parameters: { writes: { default: 1, max: 2 } } });
    await assert.rejects(runBench({ collectors, parameters: { writes: '1,3' } }), /up to 2, not 3/);
    await assert.rejects(
      runBench({ collectors, workloads: 'graph', parameters: { writes: 1 } }),
      /two things at once/,
    );
  });

  const good = { name: 'mine', collector: 'stw' };
  for (const [collectors, message] of [
    [() => './absent.mjs', /no variant file '.\/absent.mjs'/],
    [() => good, /give the path of the module/],
    [() => moduleOf('export default 5'), /mine\.mjs cannot be loaded. It exports no variant/],
    [() => moduleOf('export default { setup() {} }'), /goes after --workload/],
    [() => variantOf({ ...good, polcy: {} }), /Did you mean 'policy'/],
    [() => variantOf({ ...good, policy: {} }), /startAtBytes/],
    [() => variantOf({ ...good, markThreads: 0 }), /'markThreads' must be/],
    [() => variantOf({ ...good, collector: 'frok' }), /Did you mean 'fork'/],
    [() => variantOf({ ...good, parameters: { n: 1 } }), /such as { default: 1 }/],
    [
      () => moduleOf("export default { name: 'a', collector: 'stw', policy() {} }"),
      /'policy' must be/,
    ],
    [() => moduleOf("export default { name: 'mine', create() {} }"), /begin must be a function/],
    [() => variantOf({ name: 'mine' }), /must name the collector/],
    [() => variantOf({ ...good, name: ' ' }), /name must be text/],
    [() => variantOf({ ...good, name: 'Fork:split' }), /taken for the built-in fork/],
    [() => [variantOf(good), variantOf(good, 'b.mjs')], /b\.mjs are both named 'mine'/],
  ]) {
    it(`is refused before any trial, with ${message}`, async () => {
      const onProgress = () => assert.fail('A trial started.');
      await assert.rejects(runBench({ collectors: collectors(), onProgress }), {
        code: 'ERR_INVALID_ARGUMENT',
        message,
      });
    });
  }
});
