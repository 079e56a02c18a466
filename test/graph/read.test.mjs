import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { HeapFileError, readHeapGraph } from 'forkmark';
import { runNode } from './child.mjs';
import {
  documentOf,
  readBytes,
  readModel,
  SHOP,
  SHOP_SUMMARY,
  scratchFiles,
  V8,
} from './fixtures.mjs';

const TEXT = JSON.stringify(documentOf(SHOP));
const answersOf = (graph) => [graph.summary(), graph.census(), graph.retainingPath('User')];
const refuses = (content, message) =>
  assert.rejects(readBytes(content), { code: 'ERR_HEAP_FILE', message });

function changed(section, index, value) {
  const document = documentOf(SHOP);
  document[section][index] = value;
  return JSON.stringify(document);
}

describe('readHeapGraph', () => {
  const file = scratchFiles();

  it('reads a path or a URL, gzipped or not, whatever the name', async () => {
    for (const path of [file('a.heapsnapshot', TEXT), pathToFileURL(file('b', gzipSync(TEXT)))]) {
      assert.deepEqual((await readHeapGraph(path)).summary(), SHOP_SUMMARY);
    }
  });

  it("reads this Node's own snapshot", async () => {
    const path = file('own.heapsnapshot');
    const program = `
      class Key {}
      class Secret {}
      globalThis.keys = Array.from({ length: 25 }, () => new Key());
      globalThis.secrets = new WeakMap();
      (() => { secrets.set(keys[3], new Secret()); })();
      setImmediate(() => require('v8').writeHeapSnapshot(process.argv[1]));`;
    assert.equal(runNode(['-e', program, path]).status, 0);
    const graph = await readHeapGraph(path);
    const { node_count, edge_count } = JSON.parse(readFileSync(path, 'utf8')).snapshot;
    assert.deepEqual([graph.summary().nodes, graph.summary().edges], [node_count, edge_count]);
    assert.equal(graph.census().find(({ name }) => name === 'Key').count, 25);
    const [keys, key, secret] = graph.retainingPath('Secret').slice(-3);
    assert.deepEqual([keys.edge, key.edge, key.name], ['keys', '[3]', 'Key']);
    assert.match(secret.edge, /pair in WeakMap/);
  });

  const without = (field) => V8.nodeFields.filter((name) => name !== field);
  for (const [writer, dialect] of Object.entries({
    'old V8': { nodeFields: without('detachedness') },
    'new V8': { nodeFields: without('trace_node_id') },
    'a writer with another field order': {
      nodeFields: V8.nodeFields.toReversed(),
      edgeFields: V8.edgeFields.toReversed(),
      nodeTypes: [...Array.from({ length: 300 }, (_, n) => `type${n}`), ...V8.nodeTypes],
      edgeTypes: V8.edgeTypes.toReversed(),
    },
  })) {
    it(`reads the layout of ${writer}`, async () => {
      const graph = await readModel(SHOP, { ...V8, ...dialect });
      assert.deepEqual(answersOf(graph), answersOf(await readModel(SHOP)));
    });
  }

  it('reads old V8, whose nodes use more types than its header lists', async () => {
    const nodeTypes = [...V8.nodeTypes, 'regexp', 'number', 'concatenated string', 'sliced string'];
    const model = [
      { name: 'Root', edges: [1, 2] },
      { name: 'a', type: 'x', size: 2 },
      { name: 'b', type: 'y', size: 1 },
    ];
    const document = documentOf(model, { ...V8, nodeTypes: [...nodeTypes, 'x', 'y'] });
    document.snapshot.meta.node_types[0] = nodeTypes;
    const census = (await readBytes(JSON.stringify(document))).census();
    assert.deepEqual(
      census.map(({ name }) => name),
      ['(symbol)', '(type 13)', 'Root'],
    );
  });

  it("reads Julia's edge types, 64-bit ids and unknown indices", async () => {
    const firstId = 140_000_000_000_000;
    const julia = {
      ...V8,
      nodeTypes: ['synthetic', 'jl_array_t', 'object'],
      edgeTypes: ['internal', 'property', 'element', 'hidden'],
      firstId,
    };
    const model = [
      { name: '', type: 'synthetic', edges: [{ to: 1, type: 'internal', name: 'Main' }] },
      {
        name: 'Vector',
        type: 'jl_array_t',
        size: 40,
        edges: [{ to: 2, type: 'element', name: 777 }],
      },
      { name: 'Matrix', size: 655_000_000 },
    ];
    const text = JSON.stringify(documentOf(model, julia)).replace('777', `${2n ** 64n - 1n}`);
    const graph = await readBytes(text);
    assert.equal(graph.summary().reachableBytes, 655_000_040);
    assert.deepEqual(graph.retainingPath('Matrix'), [
      { edge: 'Main', id: firstId + 1, name: '(jl_array_t)', label: 'Vector', bytes: 40 },
      { edge: '[?]', id: firstId + 2, name: 'Matrix', bytes: 655_000_000 },
    ]);
  });

  it('reads a node with 65,536 edges', async () => {
    const edges = Array.from({ length: 65_536 }, (_, name) => ({ to: 1, type: 'element', name }));
    const graph = await readModel([{ name: 'Wide', edges }, { name: 'Leaf' }]);
    assert.equal(graph.summary().edges, 65_536);
  });

  it('loads a file that is mostly unreachable, with a warning', async () => {
    const graph = await readModel([...SHOP, ...Array(92).fill({ name: 'Lost', size: 8 })]);
    assert.deepEqual(graph.summary(), { ...SHOP_SUMMARY, nodes: 100 });
    assert.match(graph.warnings.join(), /unreachable.* 94 of 100 nodes/);
  });

  const indented = JSON.stringify(documentOf(SHOP), null, '\t');
  const sortedKeys = (_, value) =>
    value.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  for (const [form, content] of Object.entries({
    'a byte-order mark': `\ufeff${TEXT}`,
    'indentation and CRLF': `\r\n${indented.replaceAll('\n', '\r\n')}\r\n`,
    'newlines before commas': TEXT.replace(/(\d),/g, '$1\n,'),
    'sorted keys': JSON.stringify(documentOf(SHOP), sortedKeys),
    'reversed keys': JSON.stringify(Object.fromEntries(Object.entries(documentOf(SHOP)).reverse())),
    'unknown keys': `{"note":"]\\"}","n":-1.5e3,"ok":true,${TEXT.slice(1)}`,
    'escaped text': TEXT.replace('é', '\\u00E9').replace('"nodes"', '"n\\u006fdes"'),
    'numbers as floats': TEXT.replace(',400,', ',4.0e2,'),
    'UTF-16': Buffer.from(`\ufeff${indented}`, 'utf16le'),
    'big-endian UTF-16 in gzip': gzipSync(Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()),
  })) {
    it(`reads the same with ${form}`, async () => {
      assert.deepEqual(answersOf(await readBytes(content, 7)), answersOf(await readModel(SHOP)));
    });
  }

  it('says where a file was cut off, wherever that is', async () => {
    const bytes = Buffer.from(TEXT);
    for (let length = 1; length < bytes.length; length++) {
      await refuses(
        bytes.subarray(0, length),
        new RegExp(`truncated: it ends at byte ${length}\\b`),
      );
    }
    await refuses(TEXT.slice(0, TEXT.indexOf('"edges"') + 14), /in 'edges'/);
    await refuses(gzipSync(TEXT).subarray(0, 200), /gzip data is truncated near byte 200/);
  });

  for (const [fault, content, message] of [
    ['an empty file', ' \n', /is empty/],
    ['plain text', 'hello', /not a heap snapshot: expected '\{' but found 'hello' at byte 0/],
    ['other JSON', '{"name":"app"}', /not a heap snapshot.* lacks 'snapshot', 'nodes'/],
    ["Bun's own format", '{"version":2,"nodes":[0,0,0,0],"nodeClassNames":[]}', /Bun's generate/],
    ['a CPU profile', '{"nodes":[{"id":1,"callFrame":{}}]}', /a CPU profile/],
    ['a JVM dump', 'JAVA PROFILE 1.0.2\0', /HPROF/],
    ['a bad checksum', gzipSync(TEXT).fill(0, gzipSync(TEXT).length - 8), /gzip data is damaged/],
    ['two snapshots in one file', TEXT + TEXT, /expected the end of the file/],
    ['a repeated key', `{"nodes":[],${TEXT.slice(1)}`, /'nodes' comes a second time at byte \d+/],
    ['a missing comma', TEXT.replace(',400,', ',400 '), /expected ','.* byte \d+, in 'nodes'/],
    ['a bad escape', TEXT.replace('Shop', 'Sh\\op'), /JSON escape.* byte \d+, in 'strings'/],
    ['a deep header', `{"snapshot":${'['.repeat(1001)}`, /header at byte 12 is nested deeper/],
    ['a missing field', TEXT.replace('self_size', 'size'), /node_fields lacks 'self_size'/],
    ['an inexact size', changed('nodes', 3, 2 ** 60), /node 0 has self_size/],
    ['a negative size', TEXT.replace(',400,', ',-400,'), /node 4 has self_size -400/],
    [
      'a huge count',
      TEXT.replace('"node_count":8', `"node_count":${2 ** 50}`),
      /is 1125\d+, but 'nodes' holds 8/,
    ],
    ['half a node', TEXT.replace(',0],"edges"', '],"edges"'), /55 numbers.* 7 fields/],
    ['no nodes', JSON.stringify(documentOf([])), /no root/],
    ['an unknown type', changed('nodes', 7, 99), /node 1 has type 99 \(at nodes\[7\]\)/],
    ['an unknown name', changed('nodes', 8, 99), /node 1 has name 99.* strings/],
    ['an unknown edge name', changed('edges', 1, 99), /edge 0 has name_or_index 99/],
    ['too many edges claimed', changed('nodes', 4, 2 ** 32), /node 0 has edge_count/],
    ['edges without a node', changed('nodes', 4, 0), /add up to 8, but 'edges' holds 9/],
    ['an edge past the end', changed('edges', 5, 56), /edge 1 has to_node 56/],
    ['an edge into a node', changed('edges', 5, 8), /edge 1 has to_node 8.* starts/],
  ]) {
    it(`names the cause for ${fault}`, () => refuses(content, message));
  }

  it('names the file, and passes on an error of the system', async () => {
    const path = file('cut.heapsnapshot', TEXT.slice(0, 50));
    await assert.rejects(
      readHeapGraph(path),
      (error) => error instanceof HeapFileError && error.message.includes(path),
    );
    await assert.rejects(readHeapGraph(file('absent')), { code: 'ENOENT' });
    await assert.rejects(readHeapGraph(file('.')), /is a directory/);
    await assert.rejects(readHeapGraph(), { code: 'ERR_INVALID_ARGUMENT' });
  });
});
