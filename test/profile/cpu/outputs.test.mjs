import assert from 'node:assert/strict';
import { existsSync, mkdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { planOutput } from '../../../dist/profile/cpu/outputs.js';
import { buildProfile } from '../../../dist/profile/cpu/profile.js';
import { node, useSandbox } from '../sandbox.mjs';
import { profiling } from './programs.mjs';

const CHROMIUM = '/usr/bin/chromium';
const AWKWARD = '</script><img src=x>;\n$& é';

/** `walk` runs 30 ms in two levels of recursion, an awkward name 10 ms, and two clones 10 ms. */
function smallProfile() {
  const frame = (functionName) => ({ functionName, url: 'app.js', lineNumber: 4, columnNumber: 0 });
  const samples = [...Array(10).fill(2), ...Array(20).fill(3), ...Array(10).fill(4)];
  const timesUs = [0, ...samples.map((_, index) => (index + 1) * 1000)];
  const nodes = [
    { id: 1, callFrame: frame('(root)'), children: [2, 4] },
    { id: 2, callFrame: frame('walk'), children: [3] },
    { id: 3, callFrame: frame('walk') },
    { id: 4, callFrame: frame(AWKWARD) },
  ];
  const report = {
    ...{ pid: 7, tid: 7, threadId: 0, script: 'app.js' },
    stacks: { nodes, samples, startTime: 0, endTime: 40_000, timeDeltas: samples.map(() => 1000) },
    mapLinks: new Map(),
    log: { timesUs, cpuUs: timesUs, asleep: timesUs.map(() => 0) },
  };
  const clone = (pid) => ({ name: 'forkmark-clone', ownerPid: 7, pid, tid: pid, cpuUs: 5000 });
  const settings = { method: 'signal', intervalUs: 1000, idle: false };
  return buildProfile({ title: `node ${AWKWARD}`, settings }, [report], [clone(8), clone(9)]);
}

describe('profile outputs', () => {
  const sandbox = useSandbox();
  function written(name) {
    planOutput(sandbox.path(name))(smallProfile());
    return sandbox.read(name);
  }

  it('folds each stack into one line', () => {
    assert.deepEqual(written('p.folded').split('\n'), [
      'forkmark-clone 10000',
      'main thread;</script><img src=x>: $& é (app.js:5) 10000',
      'main thread;walk (app.js:5) 10000',
      'main thread;walk (app.js:5);walk (app.js:5) 20000',
      '',
    ]);
  });

  it('writes a .cpuprofile whose counts and times agree', () => {
    const { nodes, samples, timeDeltas } = JSON.parse(written('p.CPUPROFILE'));
    const timeUs = (id) => timeDeltas.reduce((sum, us, i) => sum + (samples[i] === id ? us : 0), 0);
    assert.deepEqual(
      nodes.map((n) => [n.callFrame.functionName, n.children, n.hitCount, timeUs(n.id)]),
      [
        ['(root)', [2, 3], 0, 0],
        ['main thread', [4, 5], 0, 0],
        ['forkmark-clone', [], 10, 10_000],
        ['walk', [6], 10, 10_000],
        [AWKWARD, [], 10, 10_000],
        ['walk', [], 20, 20_000],
      ],
    );
  });

  it("writes a .cpuprofile that Chrome DevTools' model reads", async () => {
    const { CPUProfileDataModel } = await import(
      '@paulirish/trace_engine/models/cpu_profile/CPUProfileDataModel.js'
    );
    const { root } = new CPUProfileDataModel(JSON.parse(written('p.cpuprofile')));
    const shares = root.children.map((child) => [child.functionName, child.total / root.total]);
    const rounded = Object.fromEntries(shares.map(([name, share]) => [name, share.toFixed(2)]));
    assert.deepEqual(rounded, { 'main thread': '0.80', 'forkmark-clone': '0.20' });
  });

  it('counts a recursive function once', () => {
    const [{ name, selfUs, totalUs }] = smallProfile().tree.hottest();
    assert.deepEqual([name, selfUs, totalUs], ['walk', 30_000, 30_000]);
  });

  it('draws a flame graph offline that zooms and searches, with names as text', async function () {
    if (!existsSync(CHROMIUM) && !process.env.CI) this.skip();
    written('p.html');
    const { chromium } = await import('playwright-core');
    const browser = await chromium.launch({ executablePath: CHROMIUM });
    try {
      const page = await browser.newPage({ offline: true });
      const seen = [];
      page.on('pageerror', (error) => seen.push(error.message));
      page.on('request', (request) => seen.push(request.url()));
      const url = pathToFileURL(sandbox.path('p.html')).href;
      await page.goto(url);
      await page.locator('.frame div', { hasText: '</script><img src=x>' }).waitFor();
      assert.equal(await page.textContent('h1'), `node ${AWKWARD}`);
      assert.equal(await page.locator('img').count(), 0);

      await page.fill('#search', 'WALK (');
      assert.equal(await page.textContent('#matches'), 'Matches: 30.0 ms, 60.0%');
      await page.click('g[name="forkmark-clone"] rect');
      await page.locator('g[name="main thread"]').waitFor({ state: 'detached' });
      await page.click('#reset');
      await page.locator('g[name="main thread"]').waitFor();
      assert.deepEqual(seen, [url]);
    } finally {
      await browser.close();
    }
  });

  it('refuses a wrong call before the program runs', async () => {
    const program = profiling(sandbox, "say('ran');").slice(-3);
    mkdirSync(sandbox.path('folder.html'));
    const calls = [
      [['--out', 'p.htm', ...program], /Did you mean '\.html'/],
      [['--out', 'folder.html', ...program], /it is a folder/],
      [['--out', 'p.html', '--method', 'pol', ...program], /Did you mean 'poll'/],
      [['--out', 'p.html', '--interval', '0', ...program], /--interval takes/],
      [['--out', 'p.html', '--', 'app.cjs'], /Put `node` before a script/],
    ];
    for (const [args, message] of calls) {
      const { status, stdout, stderr } = await sandbox.forkmark(['profile', ...args]);
      assert.deepEqual([status, stdout], [2, '']);
      assert.match(stderr, message);
    }
  });

  it('keeps an earlier file when no JavaScript ran, and says so', async () => {
    sandbox.write('p.folded', 'earlier');
    const { status, stderr } = await sandbox.forkmark(['profile', '-o', 'p.folded', node, '-v']);
    assert.deepEqual([status, sandbox.read('p.folded')], [1, 'earlier']);
    assert.match(stderr, /No thread was sampled/);
  });
});
