import assert from 'node:assert/strict';
import { grownContainers } from '../../dist/graph/containers.js';
import { inspectGraph } from '../../dist/graph/inspection.js';
import { inspectionText } from '../../dist/graph/inspection-text.js';
import { runNode } from './child.mjs';
import { readBytes, readModel, scratchFiles } from './fixtures.mjs';

const edgesOf = ({ path }) => path.map(({ edge }) => edge).join(' ');
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

/** The JSON Lines graph of a JavaScript value, in which every node has 10 bytes. */
function graphOf(root, firstId = 1) {
  const ids = new Map([[root, firstId]]);
  const idOf = (value) => ids.get(value) ?? ids.set(value, firstId + ids.size).get(value);
  const lines = [];
  for (const [value, id] of ids) {
    const refs = Array.isArray(value)
      ? value.map(idOf)
      : Object.fromEntries(Object.entries(value).map(([key, field]) => [key, idOf(field)]));
    const name = value.constructor.name;
    lines.push(JSON.stringify({ id, name, size: 10, refs, root: value === root }));
  }
  return readBytes(lines.join('\n'));
}

class Item {
  constructor(fields) {
    Object.assign(this, fields);
  }
}
const items = (count) => times(count, () => new Item());
const list = (length, link = (next) => new Item({ next })) =>
  times(length, () => 0).reduce(link, {});

describe('the containers that grew', () => {
  async function grown(earlier, later) {
    const { containers } = grownContainers(await graphOf(earlier), await graphOf(later, 5000), 99);
    return containers.map((row) => [edgesOf(row), row.addedCount, row.addedRetainedBytes]);
  }

  it('are in order of added size, without those that are only large or have shrunk', async () => {
    const heap = (few, many, shrunk) => ({
      few: items(few),
      large: items(900),
      many: items(many),
      shrunk: items(shrunk),
    });
    assert.deepEqual(await grown(heap(1, 0, 50), heap(3, 40, 5)), [
      ['root many', 40, 400],
      ['root few', 2, 20],
    ]);
  });

  it('are known again when their shortest path, or their place in an array, has changed', async () => {
    const [steady, leaking] = [items(100), items(20)];
    const services = [new Item({ steady }), new Item({ leaking })];
    const later = [new Item({ leaking: [...leaking, ...items(5)] }), services[0]];
    assert.deepEqual(await grown({ services }, { shortcut: steady, services: later }), [
      ['root services [0] leaking', 5, 50],
    ]);
  });

  it('count like containers as one, so that a reshuffle is no growth', async () => {
    const routes = (...counts) => ({ routes: counts.map(items) });
    assert.deepEqual(await grown(routes(5, 50), routes(50, 5)), []);
    assert.deepEqual(await grown(routes(5, 50), routes(15, 70)), [['root routes [1]', 30, 300]]);
  });

  it('include one that is new, but not those inside the entries that were added', async () => {
    const cache = times(10, () => new Item({ rows: items(30) }));
    assert.deepEqual(await grown({}, { cache }), [['root cache', 10, 3210]]);
  });

  it('include a dictionary, a list, and a chain of closures', async () => {
    const heap = (count) => ({
      byName: Object.fromEntries(times(count, (i) => [`user${i}`, new Item()])),
      head: list(2 * count),
      last: list(2 * count, (previous) => new Item({ method: { previous } })),
    });
    assert.deepEqual(await grown(heap(20), heap(50)), [
      ['root last method previous', 60, 1200],
      ['root head next', 60, 600],
      ['root byName', 30, 300],
    ]);
  });

  for (const [kind, make] of Object.entries({ items: () => new Item(), objects: () => ({}) })) {
    const chain = (length, isDouble) => {
      const nodes = times(length, make);
      for (let i = 1; i < length; i++) {
        nodes[i - 1].next = nodes[i];
        if (isDouble) nodes[i].prev = nodes[i - 1];
      }
      return nodes;
    };
    const middle = (nodes) => nodes[nodes.length >> 1];
    const figures = async (...heaps) => (await grown(...heaps)).map((row) => row.slice(1));

    for (const [how, isDouble, hold] of [
      ['from both ends', true, (nodes) => ({ head: nodes[0], tail: nodes.at(-1) })],
      ['from its middle alone', true, (nodes) => ({ cursor: middle(nodes) })],
      ['from its head and middle', false, (nodes) => ({ head: nodes[0], cursor: middle(nodes) })],
    ]) {
      it(`count a list of ${kind} once that is held ${how}`, async () => {
        const heap = (length) => hold(chain(length, isDouble));
        assert.deepEqual(await figures(heap(40), heap(140)), [[100, 1000]]);
      });
    }

    it(`follow a list of ${kind} whose nearest end has changed`, async () => {
      const [few, many] = [chain(40, true), chain(140, true)];
      const earlier = { head: few[0], tail: few.at(-1) };
      assert.deepEqual(await figures(earlier, { tail: many.at(-1), head: many[0] }), [[100, 1000]]);
    });

    it(`keep two lists of ${kind} apart that end in one sentinel`, async () => {
      const heap = (...lengths) => {
        const [sentinel, a, b] = [make(), ...lengths.map((length) => chain(length))];
        for (const nodes of [a, b]) nodes.at(-1).next = sentinel;
        return { a: a[0], b: b[0] };
      };
      const added = (await figures(heap(20, 30), heap(70, 130))).map(([count]) => count);
      assert.deepEqual(added, [100, 50]);
    });
  }
});

describe('the paths that retain a class', () => {
  const groupsIn = async (root) =>
    inspectGraph(await graphOf(root), { why: 'Item', top: 9 }).why.groups.map((group) => [
      edgesOf(group),
      group.count,
      group.retainedBytes,
    ]);

  it('are grouped across indices, keys and links, with the largest group first', async () => {
    const root = {
      admin: new Item(),
      guest: new Item({ data: {} }),
      byName: Object.fromEntries(times(20, (i) => [`user${i}`, new Item()])),
      listeners: times(30, () => ({ item: new Item() })),
      head: list(5001),
    };
    assert.deepEqual(await groupsIn(root), [
      ['root head next', 5000, 50_010],
      ['root listeners [0] item', 30, 300],
      ['root byName user0', 20, 200],
      ['root head', 1, 50_020],
      ['root guest', 1, 20],
      ['root admin', 1, 10],
    ]);
  });

  it('say how many groups were left out', async () => {
    const graph = await graphOf({ a: new Item(), b: new Item(), c: items(2) });
    const text = inspectionText(inspectGraph(graph, { why: 'Item', top: 1 }), 1);
    assert.match(text, /\(4 reachable\)\n\n2 held like this, retaining 20 B\n.*\n… and 2 more/s);
  });
});

describe("a browser's elements", () => {
  it('are counted by tag, and keep their attributes as a label', async () => {
    const names = [
      '<div id="a">',
      '<div id="b" class="c d">',
      '<div>',
      'Detached <p id="e">',
      '<lambda at 1>',
    ];
    const graph = await readModel([
      { name: 'Window', edges: names.map((_, i) => i + 1) },
      ...names.map((name) => ({ name, type: 'native', size: 1 })),
    ]);
    assert.deepEqual(
      graph.census().map(({ name, count }) => `${count} ${name}`),
      ['3 <div>', '1 <lambda at 1>', '1 Detached <p>', '1 Window'],
    );
    assert.equal(graph.retainingPath('<div>')[0].label, '<div id="a">');
  });

  it('are counted apart once they have left the document', async () => {
    const nodes = [
      ['<p id="a">', 1],
      ['<p id="b">', 2],
      ['Detached <p>', 2],
      ['Node / FSReqCallback', 2],
    ];
    const graph = await readModel([
      { name: 'Window', edges: nodes.map((_, i) => i + 1) },
      ...nodes.map(([name, detachedness]) => ({ name, detachedness, type: 'native', size: 1 })),
    ]);
    assert.deepEqual(
      graph.census().map(({ name, count }) => `${count} ${name}`),
      ['2 Detached <p>', '1 <p>', '1 Node / FSReqCallback', '1 Window'],
    );
  });
});

describe('a program that leaks on each request', () => {
  const file = scratchFiles();

  it("is explained from V8's own snapshots", () => {
    const [earlier, later] = [file('earlier.heapsnapshot'), file('later.heapsnapshot')];
    const source = `
      class Session { data = new Array(100).fill(0); }
      const bus = new (require('events'))().setMaxListeners(0);
      const app = { admin: new Session(), bus, cache: new Map(), ids: [], seen: new Set(), notes: new WeakMap() };
      globalThis.app = app;
      let served = 0;
      function serve() {
        const session = new Session();
        bus.on('config', function onConfig() { return session; });
        app.cache.set(served % 2 ? served : 'key' + served, { rows: new Array(30).fill(0) });
        app.seen.add('id' + served);
        app.notes.set(session, {});
        setInterval(serve, 1e6).unref();
        app.ids.push(served, served, served, served++);
      }
      for (const path of process.argv.slice(1)) {
        for (let i = 0; i < 500; i++) serve();
        require('v8').writeHeapSnapshot(path);
      }`;
    // A compilation under way would hold objects by a shorter path.
    assert.equal(runNode(['--jitless', '-e', source, earlier, later]).status, 0);
    const inspect = ['dist/cli/main.js', 'inspect', later, '--diff', earlier, '--why', 'Session'];
    const result = JSON.parse(runNode([...inspect, '--json', '--top', '99']).stdout);
    const added = result.containers.map(
      ({ name, path, addedCount }) => `${path.at(-1).edge} ${name} ${addedCount}`,
    );
    assert.deepEqual(added.slice(0, 2), ['config Array 500', 'cache Map 500']);
    const timers = added.filter((row) => row.includes('Timeout'));
    assert.match(timers.join(), /^_idle\w+ Timeout 500$/);
    const text = inspectionText(result, 3);
    assert.match(text, /\(root\)\n {2}… \d+ steps inside the runtime\n.* -> TimersList /);
    assert.match(text, /\n {2}app -> Object .*\n {2}cache -> Map /);
    for (const row of ['seen Set 500', 'notes WeakMap 500', 'ids Array 0'])
      assert.ok(added.includes(row), `${row}: ${added}`);
    assert.equal(result.growth.find(({ name }) => name === '(closure) onConfig').addedCount, 500);
    assert.match(edgesOf(result.why.groups[0]), /_events config \[\d+\] context session$/);
    assert.deepEqual(
      result.why.groups.map(({ count }) => count),
      [1000, 1],
    );
    assert.equal(result.why.count, 1001);
    assert.match(
      text,
      /^.*\n\nContainers that grew\n\nArray: \+500 entries \(now 1,000\), \+\d+ KiB retained\n\(root\)\n/,
    );
  });
});
