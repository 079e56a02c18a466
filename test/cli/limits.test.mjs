import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { constants } from 'node:os';
import { gzipSync } from 'node:zlib';
import { node, root, useSandbox } from '../profile/sandbox.mjs';

describe('an error at a limit', () => {
  const sandbox = useSandbox();
  before(function () {
    if (process.platform !== 'linux') this.skip();
  });

  /** What `body`, which has the package as `forkmark`, throws where a file may have `blocks`. */
  function thrownBy(body, blocks = 'unlimited') {
    const source = `(async (forkmark) => { ${body} })(require(${JSON.stringify(root)}))
      .catch((error) => console.log(error.message));`;
    const args = ['-c', `ulimit -c 0; ulimit -f ${blocks}; exec "$@"`, 'sh', node, '-e', source];
    return spawnSync('sh', args, { cwd: sandbox.path('.'), encoding: 'utf8' }).stdout;
  }

  it('names the result file that was too large, and leaves no draft', () => {
    const message = thrownBy("forkmark.writeResults('r.json', { text: 'x'.repeat(1e4) })", 1);
    assert.match(message, /^Cannot write 'r\.json': EFBIG/);
    assert.deepEqual(readdirSync(sandbox.path('.')), []);
  });

  it('names the limit that ended a heap snapshot', () => {
    const body = "await forkmark.snapshot.writeHeapSnapshot('a', { allowBlocking: true })";
    assert.doesNotMatch(thrownBy(body, 100), /^$|signal \d/);
  });

  it('blames a failed self-test on its cause, and not on the platform', () => {
    const message = thrownBy(`
      require(${JSON.stringify(`${root}/dist/native/system.js`)}).nativeSystem().armFault('mmap', ${constants.errno.ENOMEM}, 9);
      new forkmark.Heap({ collector: 'fork' });`);
    assert.match(message, /self-test failed \(.*memory.*\)\. /);
  });

  it('refuses a result file that is nested too deep to parse', () => {
    sandbox.write('r.json.gz', gzipSync('['.repeat(2000)));
    assert.match(thrownBy("forkmark.readResults('r.json.gz')"), /r\.json\.gz: it is nested deeper/);
  });
});
