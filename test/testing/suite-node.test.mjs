import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { canCloneRuntime, until } from '../snapshot/support.mjs';
import { builds, FIXTURE, projectPerTest, RUNNERS } from './project.mjs';

const HEAD = "const assert = require('node:assert'), { test, after } = require('node:test');";
const NODE = [...RUNNERS.node, '--test-reporter=tap'];
const suite = (files) =>
  Object.fromEntries(
    Object.entries(files).map(([name, code]) => [`${name}.test.cjs`, `${HEAD}\n${code}`]),
  );
const verdicts = ({ stdout }) =>
  stdout.match(/^ *(not ok|ok|exitCode:|signal:|# (said|pass|fail|cancelled)) .*/gm);
const withClones = canCloneRuntime ? it : it.skip;

describe('forkmark test, under node --test,', () => {
  const project = projectPerTest();

  it('gives the verdicts that are made around and after a test, and by its process', async () => {
    const { alone, cloned } = project({
      ...suite({
        plan: "test('t', (t) => { t.plan(2); t.assert.ok(true); }); test('u', () => console.log('said so'));",
        late: "test('t', () => { setTimeout(() => assert.fail(), 5); });",
        atExit: "test('t', () => {}); process.on('exit', () => { process.exitCode = 3; });",
        throwsAtExit: "test('t', () => {}); process.on('exit', () => assert.fail());",
        beforeExit: `let turns = 0;
          process.on('beforeExit', () => (++turns < 3 ? setImmediate(() => {}) : (process.exitCode = turns)));`,
        crash: "process.kill(process.pid, 'SIGKILL');",
        halfLoaded: "test('once', () => {}); throw new Error('no');",
        unloadable: "throw new Error('no');",
        process: `test('is the main module', () => {
            assert.equal(require.main, module);
            assert.deepEqual([process.argv[1], process.send, process.env.NODE_OPTIONS], [__filename, undefined, undefined]);
          });
          test('starts threads and processes', async () => {
            const worker = new (require('node:worker_threads').Worker)('process.exit(4)', { eval: true });
            const child = require('node:child_process').spawn(process.execPath, ['-e', 'process.exit(5)']);
            const ends = [worker, child].map(async (one) => (await require('node:events').once(one, 'exit'))[0]);
            assert.deepEqual(await Promise.all(ends), [4, 5]);
          });`,
      }),
      'await.test.mjs': 'await new Promise(() => {});',
    });
    const env = { NODE_OPTIONS: undefined };
    const [expected, actual] = [await alone(NODE, env), await cloned([], NODE, env)];
    assert.match(expected.stdout, /^ok \d+ - starts threads/m);
    assert.deepEqual(verdicts(actual), verdicts(expected), actual.output);
    assert.equal(actual.status, 1);
  });

  it('can fetch and log, although a preload has only just begun to get both ready', async () => {
    const { cloned, read } = project({
      'early.cjs': `exports.log = require('node:fs').createWriteStream('log', { flags: 'a' });
        exports.log.write('preload ');
        exports.headers = new Headers();`,
      ...suite({
        a: `test('t', async () => {
          const { log, headers } = require('./early.cjs');
          log.write('test');
          const server = require('node:http').createServer((_, reply) => reply.end('ok'));
          await require('node:events').once(server.listen(0, '127.0.0.1'), 'listening');
          const reply = await fetch('http://127.0.0.1:' + server.address().port, { headers });
          assert.equal(await reply.text(), 'ok');
          server.close();
        });`,
      }),
    });
    const { status, output } = await cloned(['--preload', './early.cjs'], NODE);
    assert.equal(status, 0, output);
    assert.equal(read('log'), 'preload test');
  });

  it('gives each file the preloads as they were, their timers, and random numbers of its own', async () => {
    const deletes = `test('t', async () => {
      assert.ok(require('./db.cjs').users.delete('bob'));
      assert.equal(await (await import('./clock.mjs')).tick(), 1);
      require('node:fs').appendFileSync('drawn', Math.random() + '\\n' + process.pid + '\\n');
    });`;
    const { cloned, read } = project({
      ...FIXTURE,
      'clock.mjs': `let wake; const timer = setInterval(() => wake?.(1), 1).unref(); await Math.random();
        export const tick = () => new Promise((resolve) => { wake = resolve; timer.ref(); }).finally(() => timer.unref());`,
      ...suite({ a: deletes, b: deletes }),
    });
    const { status, output } = await cloned(
      ['--preload', './db.cjs', '--preload', 'clock.mjs'],
      NODE,
    );
    assert.equal(status, 0, output);
    assert.equal(read('builds'), builds(2));
    assert.equal(new Set(read('drawn').trim().split('\n')).size, 4);
    assert.equal(output.split('fresh processes').length, canCloneRuntime ? 1 : 2);
  });

  it("leaves Node's --require and --import, with their loaders, to each file", async () => {
    const uses =
      "import assert from 'node:assert'; import seven from './seven.txt'; assert.equal(seven, 7);";
    const { cloned, read } = project({
      'set up.cjs':
        "if (process.env.NODE_TEST_CONTEXT) require('node:fs').appendFileSync('setups', '.');",
      'hooks.mjs': `export const load = (url, context, next) => url.endsWith('.txt')
        ? { format: 'module', source: 'export default 7', shortCircuit: true } : next(url, context);`,
      'register.mjs':
        "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
      'seven.txt': '',
      'a.test.mjs': uses,
      'b.test.mjs': uses,
    });
    const env = { NODE_OPTIONS: '-r "./set up.cjs"' };
    const { status, output } = await cloned([], [...NODE, '--import', './register.mjs'], env);
    assert.equal(status, 0, output);
    assert.equal(read('setups'), '..');
  });

  it('counts in coverage what the preload and each file have run', async () => {
    const { alone, cloned } = project({
      'sign.cjs':
        "module.exports = (n) => {\n  if (n < 0) {\n    return '-';\n  }\n  if (n > 0) {\n    return '+';\n  }\n  return '';\n};\n",
      'db.cjs': "require('./sign.cjs')(-1);",
      ...suite({ a: "require('./db.cjs');", b: "require('./db.cjs'); require('./sign.cjs')(1);" }),
    });
    const command = [...NODE, '--experimental-test-coverage'];
    const row = ({ stdout }) => /sign\.cjs(.*)/.exec(stdout)[1].replace(/ +/g, ' ');
    const expected = row(await alone(command));
    assert.match(expected, /\| 8/);
    assert.equal(row(await cloned(['--preload', './db.cjs'], command)), expected);
  });

  it('says once that it uses fresh processes, under a flag that a clone cannot honour', async () => {
    const deletes = "assert.ok(require('./db.cjs').users.delete('bob'));";
    const { cloned, read } = project({ ...FIXTURE, ...suite({ a: deletes, b: deletes }) });
    const { status, output } = await cloned(['--preload', './db.cjs'], [...NODE, '--heap-prof']);
    assert.equal(status, 0, output);
    assert.equal(output.match(/fresh processes.*--heap-prof/g).length, 1);
    assert.equal(read('builds'), '..');
  });

  const HAZARDS = {
    'a socket open on 127.0.0.1:': "require('node:net').createServer().listen(0, '127.0.0.1');",
    'a Worker running':
      "new (require('node:worker_threads').Worker)('setInterval(() => {}, 99)', { eval: true });",
    'data.db open for update': "require('node:fs').openSync('data.db', 'w+');",
    'a file watcher open': "require('node:fs').watch('.');",
    'the child process cat': "require('node:child_process').spawn('cat');",
  };
  for (const [hazard, code] of Object.entries(HAZARDS)) {
    withClones(`refuses a preload that leaves ${hazard}`, async () => {
      const { cloned, pathOf } = project({
        'log.cjs': "require('node:fs').openSync('log', 'a');",
        'bad.cjs': code,
        ...suite({ a: "require('node:fs').writeFileSync('ran', '');" }),
      });
      const { status, stderr } = await cloned(
        ['--preload', './log.cjs', '--preload', './bad.cjs'],
        NODE,
      );
      assert.equal(status, 2);
      assert.match(stderr, new RegExp(`--preload ./bad.cjs leaves .*${hazard}`));
      assert.ok(!existsSync(pathOf('ran')));
    });
  }

  it('fails if a preload throws or never ends', async () => {
    const { cloned } = project({
      'throws.cjs': "throw new Error('no seed');",
      'stuck.mjs': 'await new Promise(() => {});',
      ...suite({ a: '' }),
    });
    const thrown = await cloned(['--preload', './throws.cjs'], NODE);
    assert.match(thrown.output, /no seed/);
    assert.ok(thrown.status > 0);
    assert.ok((await cloned(['--preload', './stuck.mjs'], NODE)).status > 0);
  });

  it('refuses what it cannot do', async () => {
    const { cloned } = project(suite({ a: '' }));
    const calls = [
      [['--preload', './absent.js'], NODE, /absent.js.* is neither a file nor a package/],
      [['--isolate', 'test'], NODE, /is for mocha and vitest/],
      [[], [...NODE, '--watch'], /Watch mode/],
      [[], [process.execPath, 'a.test.cjs'], /started none of/],
    ];
    for (const [flags, command, message] of calls) {
      const { status, stderr } = await cloned(flags, command);
      assert.match(stderr, message);
      assert.equal(status, 2);
    }
  });

  withClones('leaves no process after Ctrl-C', async () => {
    const { cloned, pathOf } = project(
      suite({
        a: "require('node:child_process').spawn('sleep', ['600']); require('node:fs').writeFileSync('ran', ''); for (;;);",
      }),
    );
    const mark = `SUITE_MARK=${pathOf('')}`;
    const isMarked = (pid) => {
      try {
        return readFileSync(`/proc/${pid}/environ`, 'latin1').includes(mark);
      } catch {
        return false;
      }
    };
    const run = cloned([], NODE, { SUITE_MARK: pathOf('') });
    await until('the test to start', () => existsSync(pathOf('ran')));
    assert.ok(readdirSync('/proc').filter(isMarked).length >= 5);
    process.kill(-run.child.pid, 'SIGINT');
    assert.notEqual((await run).status, 0);
    await until('every process to end', () => !readdirSync('/proc').some(isMarked));
  });
});
