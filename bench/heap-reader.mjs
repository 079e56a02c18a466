// readHeapGraph against the parser of @memlab/core, on one file, each read in a fresh process.
//
//   node bench/heap-reader.mjs [FILE.heapsnapshot]
//
// The peer is optional: `npm install --no-save --ignore-scripts @memlab/core`.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeHeapSnapshot } from 'node:v8';

const require = createRequire(import.meta.url);
const TRIALS = 3;
const SESSIONS = 130_000;
const PEER = '@memlab/core';

/** Each loads its code, and returns a function that reads a file and counts its nodes and edges. */
const READERS = {
  forkmark() {
    const { readHeapGraph } = require('forkmark');
    return async (file) => (await readHeapGraph(file)).summary();
  },
  'forkmark, with census'() {
    const { readHeapGraph } = require('forkmark');
    return async (file) => {
      const graph = await readHeapGraph(file);
      graph.census();
      return graph.summary();
    };
  },
  [PEER]() {
    // The parser alone, since the package's entry point also loads a browser driver.
    const { parse } = require(join(require.resolve(PEER), '../lib/HeapParser.js')).default;
    return async (file) => {
      const heap = await parse(file);
      return { nodes: heap.nodes.length, edges: heap.edges.length };
    };
  },
};

const CHILD_JOBS = {
  '--read': async (reader, file) => {
    const read = READERS[reader]();
    const startMs = performance.now();
    const { nodes, edges } = await read(file);
    const readMs = performance.now() - startMs;
    const peakMiB = process.resourceUsage().maxRSS / 1024;
    console.log(`\n${JSON.stringify({ nodes, edges, readMs, peakMiB })}`);
  },
  '--write': (file) => {
    class Session {
      constructor(id) {
        this.user = `user ${id}`;
        this.history = [id, { page: id }];
        this.expire = () => id;
      }
    }
    globalThis.sessions = new Map(
      Array.from({ length: SESSIONS }, (_, id) => [id, new Session(id)]),
    );
    writeHeapSnapshot(file);
  },
};

function inChild(...args) {
  const script = fileURLToPath(import.meta.url);
  return execFileSync(process.execPath, [script, ...args], { encoding: 'utf8', stdio: 'pipe' });
}

function hasPeer() {
  try {
    return Boolean(require.resolve(PEER));
  } catch {
    console.log(`Skipped ${PEER}, which is not installed.`);
    return false;
  }
}

function compare(file) {
  const readers = Object.keys(READERS).filter((reader) => reader !== PEER || hasPeer());
  const trials = [];
  for (let trial = 0; trial < TRIALS; trial++) {
    for (const reader of readers) {
      const lastLine = inChild('--read', reader, file).trim().split('\n').at(-1);
      trials.push({ reader, ...JSON.parse(lastLine) });
    }
  }
  const [{ nodes, edges }] = trials;
  if (trials.some((trial) => trial.nodes !== nodes || trial.edges !== edges)) {
    throw new Error(`The readers disagree: ${JSON.stringify(trials)}`);
  }
  const median = (reader, figure) =>
    trials
      .filter((trial) => trial.reader === reader)
      .map((trial) => trial[figure])
      .sort((a, b) => a - b)[TRIALS >> 1];
  const ratio = (reader, figure) =>
    +(median(reader, figure) / median('forkmark', figure)).toFixed(2);
  const row = (reader) => ({
    ms: Math.round(median(reader, 'readMs')),
    'peak MiB': Math.round(median(reader, 'peakMiB')),
    'time ratio': ratio(reader, 'readMs'),
    'memory ratio': ratio(reader, 'peakMiB'),
  });
  const megabytes = Math.round(statSync(file).size / 1e6);
  console.log(`${megabytes} MB, ${nodes} nodes, ${edges} edges; medians of ${TRIALS} trials`);
  console.table(Object.fromEntries(readers.map((reader) => [reader, row(reader)])));
}

function compareOnNewFile() {
  const directory = mkdtempSync(join(tmpdir(), 'forkmark-bench-'));
  try {
    const file = join(directory, 'sessions.heapsnapshot');
    inChild('--write', file);
    compare(file);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

const [first, ...rest] = process.argv.slice(2);
if (first === undefined) compareOnNewFile();
else if (Object.hasOwn(CHILD_JOBS, first)) await CHILD_JOBS[first](...rest);
else compare(first);
