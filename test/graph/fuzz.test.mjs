// FUZZ_RUNS and FUZZ_SEED make a longer or another run.
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { HeapGraph } from 'forkmark';
import { parseHeapSnapshot } from '../../dist/graph/heapsnapshot/parse.js';
import { documentOf, readBytes, SHOP } from './fixtures.mjs';
import { distances, models, summaryOf } from './model.mjs';

const numRuns = Number(process.env.FUZZ_RUNS ?? 600);
const seed = Number(process.env.FUZZ_SEED ?? 1);
const fuzz = (...parts) => fc.assert(fc.asyncProperty(...parts), { numRuns, seed });

/** Goes straight to the parser, since the reader would join the first chunks to look at them. */
function parseInChunks(bytes, chunkBytes) {
  const parser = parseHeapSnapshot();
  parser.next();
  for (let at = 0; at < bytes.length; at += chunkBytes) {
    parser.next(bytes.subarray(at, at + chunkBytes));
  }
  return new HeapGraph(parser.next(null).value);
}

const insertions = fc.oneof(
  fc.constantFrom(
    '',
    '',
    ',',
    '"',
    '\\',
    '[',
    ']',
    '{',
    '}',
    '-',
    '.5',
    '1e99',
    '4294967296',
    '\n',
  ),
  fc.nat(99).map(String),
  fc.uint8Array({ maxLength: 3 }),
);
const damage = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(2), insertions), {
  minLength: 1,
  maxLength: 3,
});

function damaged(content, edits) {
  return edits.reduce((bytes, [place, removed, inserted]) => {
    const at = place % bytes.length;
    const parts = [bytes.subarray(0, at), Buffer.from(inserted), bytes.subarray(at + removed)];
    return Buffer.concat(parts);
  }, Buffer.from(content));
}

/** The graph, after every query has run on it, or undefined if the file was properly refused. */
async function readOrRefuse(bytes) {
  let graph;
  try {
    graph = await readBytes(bytes);
  } catch (error) {
    assert.equal(error.code, 'ERR_HEAP_FILE', error.stack);
    return undefined;
  }
  for (const { name } of graph.census()) assert.ok(graph.retainingPath(name));
  for (const { bytes, retainedBytes } of graph.largest()) assert.ok(retainedBytes >= bytes);
  return graph;
}

/** An independent reading of a snapshot with V8's field order. */
function modelOf({ snapshot: { meta }, nodes, edges }) {
  const model = [];
  for (let at = 0, edge = 0; at < nodes.length; at += 7) {
    const own = Array.from({ length: nodes[at + 4] }, () => {
      const [type, , to] = edges.slice(edge * 3, ++edge * 3);
      return { type: meta.edge_types[0][type], to: to / 7 };
    });
    model.push({ size: nodes[at + 3], edges: own });
  }
  return model;
}

function parsedOrUndefined(bytes) {
  try {
    return JSON.parse(bytes);
  } catch {
    return undefined;
  }
}

describe('the heap readers, fuzzed', () => {
  it('read any valid snapshot, however it is spaced, ordered and cut into chunks', () =>
    fuzz(
      models(
        fc
          .string({
            unit: fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom(...'"\\\n,]')),
            minLength: 1,
            maxLength: 3,
          })
          .filter(Boolean),
      ),
      fc.constantFrom('', ' ', '\t'),
      fc.shuffledSubarray([0, 1, 2, 3, 4], { minLength: 5 }),
      fc.integer({ min: 1, max: 200 }),
      async (model, indent, order, chunkBytes) => {
        const entries = Object.entries(documentOf(model));
        const text = JSON.stringify(
          Object.fromEntries(order.map((at) => entries[at])),
          null,
          indent,
        );
        const graph = parseInChunks(Buffer.from(text), chunkBytes);
        assert.deepEqual(graph.summary(), summaryOf(model));
        assert.deepEqual(
          new Set(graph.census().map(({ name }) => name)),
          new Set([...distances(model).keys()].map((node) => model[node].name)),
        );
      },
    ));

  it('refuse a damaged snapshot, or agree with JSON.parse about it', async () => {
    const outcomes = { refused: 0, compared: 0 };
    await fuzz(models(), damage, async (model, edits) => {
      const bytes = damaged(JSON.stringify(documentOf(model)), edits);
      const [graph, document] = [await readOrRefuse(bytes), parsedOrUndefined(bytes)];
      if (graph === undefined) outcomes.refused++;
      if (graph === undefined || document === undefined) return;
      assert.deepEqual(graph.summary(), summaryOf(modelOf(document)));
      outcomes.compared++;
    });
    assert.ok(Math.min(outcomes.refused, outcomes.compared) > numRuns / 50);
  });

  it('refuse or read damaged gzip and JSON Lines, and fail in no other way', () => {
    const lines = '{"id":1,"size":8,"root":true,"refs":{"a":"b"}}\n{"id":"b","size":4,"weak":[1]}';
    const contents = fc.constantFrom(lines, gzipSync(JSON.stringify(documentOf(SHOP))));
    return fuzz(contents, damage, async (content, edits) => {
      await readOrRefuse(damaged(content, edits));
    });
  });
});
