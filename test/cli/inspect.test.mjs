// Harness: one-build
import assert from 'node:assert/strict';
import { runNode } from '../graph/child.mjs';
import { documentOf, SHOP, SHOP_SUMMARY, scratchFiles } from '../graph/fixtures.mjs';

describe('forkmark inspect', () => {
  const file = scratchFiles();
  const save = (name, model) => file(name, JSON.stringify(documentOf(model)));
  // Every test runs without the addon.
  const inspect = (model, ...args) =>
    runNode(['dist/cli/main.js', 'inspect', save('now.heapsnapshot', model), ...args], {
      FORKMARK_ADDON: file('absent.node'),
    });

  it('prints the summary, the census and the largest nodes', () => {
    const { status, stdout, stderr } = inspect(SHOP, '--top', '3');
    assert.deepEqual([status, stderr], [0, '']);
    assert.match(stdout, /^8 nodes, 9 edges. Reachable: 6 nodes, 5.33 KiB/);
    assert.match(stdout, /2 +50 B +4.93 KiB +Session\n… and 2 more/);
    assert.match(stdout, /10 B +5.33 KiB +Shop @2/);
  });

  it('starts its JSON with the summary, and adds what was asked for', () => {
    const earlier = save('earlier.heapsnapshot', SHOP.with(3, { name: 'Basket', size: 30 }));
    const result = JSON.parse(inspect(SHOP, '--json', '--why', 'user', '--diff', earlier).stdout);
    assert.deepEqual(Object.entries(result).slice(0, 4), Object.entries(SHOP_SUMMARY));
    assert.equal(result.census.length, 5);
    assert.deepEqual(
      result.why.path.map(({ name }) => name),
      ['Shop', 'Session', 'User'],
    );
    assert.deepEqual(
      result.growth.map(({ name, addedCount }) => [name, addedCount]),
      [
        ['Session', 1],
        ['Basket', -1],
      ],
    );
  });

  it('prints growth, and the path to an id', () => {
    const earlier = save('earlier.heapsnapshot', SHOP.with(3, { name: 'Basket' }));
    const { stdout } = inspect(SHOP, '--diff', earlier, '--why', '@4');
    assert.match(stdout, /\+1 +\+30 B +2 +50 B +Session/);
    assert.match(stdout, /\(root\)\n {2}shop -> Shop @2\n {2}\[7\] -> Session @4\n$/);
  });

  it('finds a function by its label, and says that it is no instance', () => {
    const { stdout } = inspect(
      SHOP.with(4, { name: 'onTick', type: 'closure' }),
      '--why',
      'onTick',
    );
    assert.match(stdout, /No instance of onTick.*-> \(closure\) onTick @5\n$/s);
  });

  it('shortens a long path, and keeps names from acting on the terminal', () => {
    const links = Array.from({ length: 100 }, (_, at) => ({ name: '\x1b[2J\n', edges: [at + 1] }));
    const { stdout } = inspect([...links, { name: 'End' }], '--why', 'End');
    assert.match(stdout, /-> \\u001b\[2J\\u000a @13\n {2}… 76 more steps\n/);
    assert.ok(!stdout.includes('\x1b'));
  });

  it('warns on standard error of a file that is mostly unreachable', () => {
    const { status, stdout, stderr } = inspect(SHOP.with(0, { name: 'Root' }), '--json');
    assert.deepEqual([status, JSON.parse(stdout).reachableNodes], [0, 1]);
    assert.match(stderr, /warning: .*unreachable/);
  });

  for (const [args, status, message] of [
    [['--why', 'Sesion'], 1, /Did you mean 'Session'/],
    [
      ['--diff', 'package.json'],
      1,
      /^forkmark: Cannot read package.json: .*not a heap snapshot.*\n$/,
    ],
    [['--diff', 'absent.heapsnapshot'], 1, /^forkmark: ENOENT.*\n$/],
    [['--top', '0'], 2, /--top takes a positive integer/],
  ]) {
    it(`exits with ${status} for ${args.join(' ')}`, () => {
      const result = inspect(SHOP, ...args);
      assert.deepEqual([result.status, result.stdout], [status, '']);
      assert.match(result.stderr, message);
    });
  }
});
