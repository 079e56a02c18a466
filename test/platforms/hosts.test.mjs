// Systems that differ from this one, as far as a fault or a setting can stand for them.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { root } from '../../scripts/build/native-files.mjs';
import { armFault, cleanUpAfterEach, has, links, onLinux, openHeap } from '../support/heaps.mjs';
import { scratchFolder } from '../support/results.mjs';

const { EAGAIN, EINVAL, ENOSYS } = constants.errno;

const failingFork = (code) => `addon.armFault('fork', ${code}, 1e6)`;

/** A process probes its system once, so each case gets its own. */
function runWith(setUp, program, env = {}) {
  const prelude = `const addon = require('./dist/native/addon.js').loadAddon();
    ${setUp};
    const { Heap } = require('forkmark');`;
  return spawnSync(process.execPath, ['-e', prelude + program], {
    cwd: root,
    encoding: 'utf8',
    env: { ...process.env, ...env },
  });
}

describe('on another kind of host', () => {
  cleanUpAfterEach();
  const scratch = scratchFolder();
  const SAY_CHOICE = `const s = new Heap({ collector: 'snapshot' }).stats();
    console.log(s.collector, s.collectorNote)`;

  it('says that a runtime without external buffers can open no heap', () => {
    const fault = `addon.probeBackend = () => {
      throw new Error('this runtime forbids external buffers, as Electron does');
    }`;
    assert.match(runWith(fault, 'new Heap()').stderr, /UnsupportedError.*Electron.*Nor can any/);
    const doctor = "process.argv = ['node', 'doctor']; require('./dist/cli/main.js')";
    const { status, stdout } = runWith(fault, doctor);
    assert.match(stdout, /stw +no .*external buffers/);
    assert.equal(status, 1);
  });

  if (!has('fork')) return;

  it("makes 'snapshot' mean copy where a sandbox has no fork", () => {
    assert.match(
      runWith(failingFork(ENOSYS), SAY_CHOICE).stdout,
      /^copy .*fork: .*not implemented/,
    );
  });

  it('keeps fork through a shortage of processes', () => {
    assert.match(runWith(failingFork(EAGAIN), SAY_CHOICE).stdout, /^fork /);
  });

  if (!onLinux) return;

  it('marks in a clone where one must have an exit signal', async () => {
    const heap = openHeap({ collector: 'fork' });
    heap.root(links(heap).build(10));
    armFault('silentClone', EINVAL);
    const { liveObjects, fallback } = await heap.collect();
    assert.deepEqual([liveObjects, fallback], [10, null]);
  });

  for (const [mebibytes, flag] of [
    [2, 'hg'],
    [512, 'nh'],
  ]) {
    it(`flags a heap '${flag}' where a huge page has ${mebibytes} MiB`, () => {
      writeFileSync(scratch('size'), `${mebibytes * 2 ** 20}\n`);
      const { stdout } = runWith(
        '',
        `new Heap({ collector: 'stw' });
         console.log(fs.readFileSync('/proc/self/smaps', 'utf8').match(/(?<= dc .*)(hg|nh)/g).join())`,
        { FORKMARK_TEST_HUGE_PAGE_FILE: scratch('size') },
      );
      assert.deepEqual([...new Set(stdout.trim().split(','))], [flag]);
    });
  }
});
