// Too slow for the default run: it writes about 1 GB.
import assert from 'node:assert/strict';
import { closeSync, openSync, rmSync, statSync, writeSync } from 'node:fs';
import { runNode } from './child.mjs';
import { headerOf, scratchFiles, V8 } from './fixtures.mjs';

const NODES = 17_000_000;
const NODE_BYTES = 160;
const OBJECT = V8.nodeTypes.indexOf('object');
const PROPERTY = V8.edgeTypes.indexOf('property');
const STRIDE = V8.nodeFields.length;

/** A binary tree in which node `n` holds nodes `2n + 1` and `2n + 2`. The last is named Last. */
function writeTree(path, count) {
  const descriptor = openSync(path, 'w');
  const writeRows = (first, rowOf) => {
    for (let node = first; node < count; ) {
      let text = '';
      for (; node < count && text.length < 1 << 16; node++) {
        text += `${node === first ? '' : ','}${rowOf(node)}\n`;
      }
      writeSync(descriptor, text);
    }
  };
  writeSync(descriptor, `{"snapshot":${JSON.stringify(headerOf(count, count - 1))},"nodes":[`);
  writeRows(0, (node) => {
    const children = Math.max(0, Math.min(2, count - 1 - 2 * node));
    return `${OBJECT},${node === count - 1 ? 1 : 0},${2 * node + 1},${NODE_BYTES},${children},0,0`;
  });
  writeSync(descriptor, '],"edges":[');
  writeRows(1, (node) => `${PROPERTY},2,${node * STRIDE}`);
  writeSync(descriptor, '],"strings":["Branch","Last","child"]}');
  closeSync(descriptor);
}

const MEASURE = `
  const before = process.resourceUsage();
  require('forkmark').readHeapGraph(process.argv[1]).then((graph) => {
    const answers = { summary: graph.summary(), census: graph.census(), depth: graph.retainingPath('Last').length };
    const after = process.resourceUsage();
    const cpuMs = (after.userCPUTime - before.userCPUTime) / 1000;
    console.log(JSON.stringify({ answers, cpuMs, peakMiB: (after.maxRSS - before.maxRSS) / 1024 }));
  });`;

describe('a snapshot past the longest string and the largest Map', () => {
  const file = scratchFiles();

  function measure(count) {
    const path = file('tree.heapsnapshot');
    writeTree(path, count);
    const fileBytes = statSync(path).size;
    const { stdout, stderr, status } = runNode(['-e', MEASURE, path]);
    rmSync(path);
    assert.equal(status, 0, stderr);
    const { answers, cpuMs, peakMiB } = JSON.parse(stdout);
    const bytes = count * NODE_BYTES;
    assert.deepEqual(answers, {
      summary: { nodes: count, edges: count - 1, reachableNodes: count, reachableBytes: bytes },
      census: [
        { name: 'Branch', count: count - 1, bytes: bytes - NODE_BYTES, retainedBytes: bytes },
        { name: 'Last', count: 1, bytes: NODE_BYTES, retainedBytes: NODE_BYTES },
      ],
      depth: Math.floor(Math.log2(count)),
    });
    const figures = [fileBytes / 1e6, cpuMs, peakMiB].map(Math.round);
    console.log('%d nodes, %d MB: %d ms of user CPU, %d MiB more at the peak', count, ...figures);
    return { fileBytes, cpuMs, peakMiB };
  }

  it('gives the right figures, in time and memory that follow its size', () => {
    const eighth = measure(NODES / 8);
    const whole = measure(NODES);
    assert.ok(whole.fileBytes > 512 * 2 ** 20);
    // Linear is 8 and quadratic is 64. CPU time, unlike the clock, bears a loaded machine.
    assert.ok(whole.cpuMs < 24 * eighth.cpuMs);
    assert.ok(whole.peakMiB < 12 * eighth.peakMiB);
  }).timeout(600_000);
});
