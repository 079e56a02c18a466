import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { readHeapGraph } from 'forkmark';
import { readBytes, scratchFiles } from './fixtures.mjs';

const EXAMPLE = new URL('../../docs/examples/graph.jsonl', import.meta.url);
const TEXT = readFileSync(EXAMPLE, 'utf8');
const SUMMARY = { nodes: 5, edges: 5, reachableNodes: 4, reachableBytes: 1144 };
const ROOT = '{"id":1,"size":8,"root":true}\n';

describe('a JSON Lines graph', () => {
  const file = scratchFiles();

  it('is read with its names, fields, indices and weak refs', async () => {
    const graph = await readHeapGraph(EXAMPLE);
    assert.deepEqual(graph.summary(), SUMMARY);
    assert.deepEqual(graph.retainingPath({ id: '0x7f30' }), [
      { edge: 'root', id: 1, name: 'Cache', bytes: 48 },
      { edge: 'entries', id: 2, name: 'List', bytes: 40 },
      { edge: '[1]', id: 3, name: 'Entry', bytes: 32 },
      { edge: 'value', id: '0x7f30', name: 'Bytes', bytes: 1024 },
    ]);
    assert.deepEqual(
      graph.census().map(({ name, retainedBytes }) => `${name} ${retainedBytes}`),
      ['Bytes 1024', 'Cache 1144', 'List 1096', 'Entry 1056'],
    );
  });

  for (const [form, content] of Object.entries({
    'a byte-order mark, CRLF and blank lines': `\ufeff\r\n${TEXT.replaceAll('\n', '\r\n\r\n')}`,
    'its lines reversed, and no last newline': TEXT.trim().split('\n').reverse().join('\n'),
    'other keys first': TEXT.replace(/^\{/gm, '{"age": 3, '),
    gzip: gzipSync(TEXT),
  })) {
    it(`reads the same with ${form}`, async () => {
      assert.deepEqual((await readBytes(content)).summary(), SUMMARY);
    });
  }

  it('is read across chunks, with a line longer than any', async () => {
    const refs = Array.from({ length: 50_000 }, (_, id) => id);
    const leaves = refs.map((id) => ({ id, name: 'Größe', size: 2 }));
    const lines = [{ refs, id: -1, size: 0, root: true }, ...leaves].map((x) => JSON.stringify(x));
    const graph = await readBytes(lines.join('\n'), 1001);
    assert.deepEqual(graph.census()[0], {
      name: 'Größe',
      count: 50_000,
      bytes: 100_000,
      retainedBytes: 100_000,
    });
  });

  it('keeps very long names and ids apart, and whole', async () => {
    const names = ['1', '2', '1'].map((end) => 'a'.repeat(20_000) + end);
    const lines = names.map((name, n) =>
      JSON.stringify({ id: name + n, name, size: 8, root: true }),
    );
    const census = (await readBytes(lines.join('\n'))).census();
    assert.deepEqual(
      census.map(({ name, count }) => [name, count]),
      [
        [names[0], 2],
        [names[1], 1],
      ],
    );
  });

  it('takes a line at the limit of depth, and names each limit that one passes', async () => {
    const withExtra = (json) => readBytes(`${ROOT}{"id":2,"size":8,"extra":${json}}`);
    const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
    assert.equal((await withExtra(nested(999))).summary().nodes, 2);
    await assert.rejects(withExtra(nested(1000)), /line 2 is nested deeper than the limit of 1000/);
    await assert.rejects(withExtra(`[${'{},'.repeat(2e6)}0]`), /line 2 holds more than the limit/);
    await assert.rejects(withExtra(`{"${'k'.repeat(16_384)}":0}`), /line 2 has a key longer/);
    await assert.rejects(withExtra(`"${'k'.repeat(2 ** 26)}"`), /line 2 is longer .* 64 MiB/);
  });

  for (const [content, message] of [
    ['{"id":1,"size":8}', /none of its 1 lines has "root": true/],
    [`${ROOT}\n{"id":1,"size":8}`, /line 3 repeats the id 1 of line 1/],
    [`${ROOT}{"id":2,"size":8,"refs":[1,"1"]}`, /line 2 refers to the id '1', which no line has/],
    [`${ROOT}{"id":2,"si`, /line 2 is not JSON.* truncated/],
    [`${ROOT}[2]`, /line 2 .* must be an object/],
    [`${ROOT}{"id":2}`, /line 2 .*"size" .* is missing/],
    [`${ROOT}{"id":2,"size":"8"}`, /line 2 .*"size" .* not '8'/],
    [`${ROOT}{"id":18446744073709551615,"size":8}`, /line 2 .*"id" must be a string or/],
    [`${ROOT}{"id":2,"size":8,"refs":1}`, /line 2 .*"refs" must be an array or an object/],
    [`${ROOT}{"id":2,"size":8,"root":"false"}`, /line 2 .*"root" must be true or false/],
    ['{"size":8,"root":true}', /line 1 .*"id" .* is missing/],
  ]) {
    it(`is refused with ${message}`, () =>
      assert.rejects(readHeapGraph(file('bad.jsonl', content)), {
        code: 'ERR_HEAP_FILE',
        message,
      }));
  }
});
