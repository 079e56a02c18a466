// Harness: every-os
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { availableCollectors } from 'forkmark';
import { concurrent } from '../support/heaps.mjs';

const root = fileURLToPath(new URL('../..', import.meta.url));
const node = (args, env) =>
  spawnSync(process.execPath, args, {
    cwd: root,
    encoding: 'utf8',
    env: { ...process.env, ...env },
  });
const doctor = (flags, env) => node(['dist/cli/main.js', 'doctor', ...flags], env);
const NO_ADDON = { FORKMARK_ADDON: `${root}/build/absent.node` };

describe('forkmark doctor', () => {
  it('lists the collectors, with a reason for each one that is missing', () => {
    const { collectors, snapshot } = JSON.parse(doctor(['--json']).stdout);
    const available = collectors.filter((each) => each.available).map((each) => each.name);
    assert.deepEqual(available, availableCollectors());
    for (const each of collectors) assert.equal(each.reason === null, each.available);
    assert.ok(available.includes(snapshot.collector));
  });

  it('proves every concurrent collector in its self-test', () => {
    const { status, stdout } = doctor(['--self-test', '--json']);
    const results = JSON.parse(stdout).selfTest;
    assert.deepEqual(
      results.map(({ collector, passed }) => [collector, passed]),
      concurrent.map((name) => [name, true]),
    );
    assert.equal(status, 0);
  });

  it('fails its self-test when a collector does not keep the image', () => {
    const script = `
      require('./dist/collect/mark-log.js').MarkLog.prototype.overwritten = () => {};
      process.argv = ['node', 'doctor', '--self-test'];
      require('./dist/cli/main.js');`;
    const { status, stdout } = node(['-e', script]);
    assert.match(stdout, /barrier +FAILED +the marker saw a write/);
    assert.equal(status, 1);
  });

  it('still answers without the addon, and says how to build it', () => {
    const { status, stdout } = doctor([], NO_ADDON);
    assert.match(stdout, /FORKMARK_ADDON=.*absent.*\n.*npm run compile/);
    if (process.platform !== 'win32') assert.match(stdout, /fork +no +.*the OS has what it needs/);
    assert.equal(status, 1);
    assert.equal(doctor(['--self-test'], NO_ADDON).status, 1);
  });
});

describe('the library', () => {
  it('loads without the addon, and says how to build it when a heap is opened', () => {
    const { stderr } = node(['-e', "new (require('forkmark').Heap)()"], NO_ADDON);
    assert.match(stderr, /AddonMissingError[\s\S]*npm run compile[\s\S]*ERR_ADDON_MISSING/);
  });

  if (process.platform !== 'win32') {
    it('says at once that the heapdump preload lacks the addon', () => {
      const { status, stderr } = node(['--import', 'forkmark/heapdump', '-e', ''], NO_ADDON);
      assert.match(stderr, /could not be loaded[\s\S]*npm run compile/);
      assert.equal(status, 0);
    });
  }

  it('loads nothing that only the command line needs', () => {
    const script = "require('forkmark'); console.log(Object.keys(require.cache).join('\\n'))";
    const { stdout } = node(['-e', script]);
    assert.match(stdout, /heap\.js/);
    assert.doesNotMatch(stdout, /commander|cli-progress|ffi-rs|uplot|acorn|\.node$/m);
  });
});
