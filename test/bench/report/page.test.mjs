// Harness: long
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { formatHtml, readResults } from 'forkmark';
import { MiB, resultsOf } from '../../support/results.mjs';

const CHROMIUM = process.env.CHROMIUM ?? '/usr/bin/chromium';
const sample = readResults(
  fileURLToPath(new URL('../results/fixtures/first-format.json', import.meta.url)),
);

/** The sample's two collectors over two sizes and two values of a parameter. */
function gridOf(changes = {}, parameter = 'writes') {
  const trials = [16 * MiB, 256 * MiB].flatMap((liveBytes) =>
    [0, 8].flatMap((value) =>
      sample.trials.map((trial) => ({
        ...trial,
        liveBytes,
        parameters: { [parameter]: value },
        ...changes,
      })),
    ),
  );
  return { ...sample, trials, parameterUnits: { writes: 'writes per operation' } };
}

describe('the report page in Chromium', () => {
  let browser;
  let trouble;

  before(async function () {
    if (!existsSync(CHROMIUM) && !process.env.CI) this.skip();
    const { chromium } = await import('playwright-core');
    browser = await chromium.launch({ executablePath: CHROMIUM });
  });
  after(() => browser?.close());
  afterEach(() => assert.deepEqual(trouble, []));

  async function open(results, options) {
    trouble = [];
    const page = await browser.newPage({ offline: true, ...options });
    page.on('pageerror', (error) => trouble.push(error.message));
    page.on('console', (message) => message.type() === 'error' && trouble.push(message.text()));
    page.on('request', (request) => trouble.push(request.url()));
    await page.setContent(formatHtml(results));
    return page;
  }

  /** The titles of the charts that show, and that hold pixels of the collector's colour. */
  const chartsWith = (page, collector) =>
    page.evaluate((name) => {
      const hex = getComputedStyle(document.body).getPropertyValue(`--series-${name}`).trim();
      const pixel = new Uint32Array(
        Uint8Array.from(`${hex}ff`.match(/\w\w/g), (b) => Number.parseInt(b, 16)).buffer,
      )[0];
      const has = (canvas) =>
        new Uint32Array(
          canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer,
        ).includes(pixel);
      return [...document.querySelectorAll('canvas')]
        .filter((canvas) => canvas.checkVisibility() && has(canvas))
        .map((canvas) => canvas.closest('figure').querySelector('h3').textContent);
    }, collector);

  const sweepTitles = (name) =>
    ['pause', 'worst operation', 'throughput', 'CPU', 'memory'].map(
      (topic) => `By ${name}: ${topic}`,
    );
  const OF_ONE_CELL = [
    'Latency by percentile',
    'Minimum utilisation by window',
    'fork',
    'Memory over time',
  ];
  const TITLES = [...sweepTitles('writes'), ...sweepTitles('live size'), ...OF_ONE_CELL];

  it('draws no chart of single points', async () => {
    const page = await open(sample, { deviceScaleFactor: 2 });
    assert.deepEqual(await chartsWith(page, 'fork'), OF_ONE_CELL);
    assert.match(await page.locator('.verdict').textContent(), /Ratios are to stw[\s\S]*fork/);
  });

  it('shades the spread of the trials', async () => {
    const bandsIn = async (factors) => {
      const grid = gridOf();
      const trials = grid.trials.flatMap((trial) =>
        factors.map((factor) => ({ ...trial, longestPauseMs: factor * trial.longestPauseMs })),
      );
      const page = await open({ ...grid, trials });
      return page.$eval('#sweeps canvas', (canvas) => {
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        // A band is 16% opaque.
        return data.filter((alpha, i) => i % 4 === 3 && Math.abs(alpha - 41) <= 1).length;
      });
    };
    const [none, wide] = [await bandsIn([1, 1, 1]), await bandsIn([0.5, 1, 2])];
    assert.ok(wide > 5000 && wide > 10 * none, `${none} and ${wide} pixels`);
  });

  it('opens with the verdict, and draws a collector in one colour throughout', async () => {
    const page = await open(gridOf(), { deviceScaleFactor: 2 });
    const headings = await page.locator('h2').allTextContents();
    assert.deepEqual([headings[0], headings.at(-1)], ['Verdict', 'Machine and command']);
    assert.match(await page.locator('#verdict').textContent(), /throughput: stw wins throughout/);
    assert.match(await page.locator('pre').textContent(), /^forkmark bench /);
    assert.deepEqual(await chartsWith(page, 'fork'), TITLES);
    assert.deepEqual(await chartsWith(page, 'remap'), []);
    assert.match(
      await page.locator('#sweeps .chart').first().getAttribute('aria-label'),
      /writes per operation/,
    );
  });

  it('follows the chosen experiment and the colour scheme, in a narrow window', async () => {
    const page = await open(gridOf(), {
      viewport: { width: 900, height: 600 },
      deviceScaleFactor: 2,
    });
    await page.selectOption('#cell', '3');
    assert.match(
      await page.locator('#chosen [data-cells]:visible').textContent(),
      /writes 8, 256 MiB live/,
    );
    await page.emulateMedia({ colorScheme: 'dark' });
    await page.setViewportSize({ width: 340, height: 600 });
    await page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
    const [background, width] = await page.evaluate(() => [
      getComputedStyle(document.body).backgroundColor,
      document.documentElement.scrollWidth,
    ]);
    assert.deepEqual([background, width], ['rgb(20, 23, 28)', 340]);
    assert.deepEqual(await chartsWith(page, 'fork'), TITLES);
  });

  it('gives a variant a colour of its own, and draws latency under load', async () => {
    const [stw, fork] = sample.trials;
    const underLoad = { ...fork, rate: 1000, cycles: 1 };
    const mine = { ...fork, label: 'mine', variant: { name: 'mine' }, underLoad };
    const page = await open(resultsOf([stw, fork, mine]), { deviceScaleFactor: 2 });
    const [own, forks] = [await chartsWith(page, 'spare-0'), await chartsWith(page, 'fork')];
    assert.ok(own.includes('Latency under load') && own.includes('mine'), own.join());
    assert.ok(!forks.includes('Latency under load') && forks.includes('fork'), forks.join());
  });

  it('wraps a legend that is wider than its chart', async () => {
    const trials = ['stw', 'fork', 'remap', 'barrier', 'copy', 'v8'].map((collector) => ({
      ...sample.trials[0],
      collector,
      label: collector,
    }));
    const page = await open({ ...sample, trials }, { viewport: { width: 340, height: 600 } });
    const clipped = await page.$$eval('.chart', (charts) =>
      charts.map((chart) => chart.scrollWidth > chart.clientWidth),
    );
    assert.deepEqual([...new Set(clipped)], [false]);
  });

  it('gives a narrow logarithmic axis more than one label', async () => {
    const page = await open(gridOf({ longestPauseMs: 29 }));
    const labels = await page.evaluate(async () => {
      const drawn = [];
      CanvasRenderingContext2D.prototype.fillText = function (text) {
        const title = this.canvas.closest('figure').querySelector('h3').textContent;
        if (title === 'By live size: pause' && text.endsWith(' ms')) drawn.push(text);
      };
      document.querySelector('main').style.width = '600px';
      dispatchEvent(new Event('resize'));
      await new Promise(requestAnimationFrame);
      return [...new Set(drawn)];
    });
    assert.deepEqual(labels, ['20 ms', '30 ms']);
  });

  it('keeps names from files and workloads as text', async () => {
    const name = `</script></title><b id="in">"it's" & <!-- $& </b>`;
    const { trials } = gridOf({ workload: name }, name);
    const named = trials.map((t) =>
      t.collector === 'fork' ? { ...t, collector: name, label: name } : t,
    );
    const page = await open(
      resultsOf(named, { command: name, warnings: [name], machine: { cpu: name } }),
    );
    assert.equal(await page.locator('#in').count(), 0);
    assert.equal(await page.title(), `forkmark: collectors compared on ${name}`);
    assert.equal(await page.locator('pre').textContent(), name);
    assert.ok((await page.locator('.u-label').allTextContents()).includes(name));
  });

  it('says so when no trial has finished', async () => {
    const page = await open(resultsOf([], { complete: false }));
    assert.match(
      await page.locator('main').textContent(),
      /did not finish[\s\S]*No trial has finished/,
    );
  });
});
