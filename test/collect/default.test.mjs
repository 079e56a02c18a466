import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { constants } from 'node:os';
import { Heap } from 'forkmark';
import { countFromNow } from '../platforms/support.mjs';
import {
  armFault,
  cleanUpAfterEach,
  links,
  onLinux,
  openHeap,
  whyNoWriteWatch,
} from '../support/heaps.mjs';

const chosen = (options) => {
  const { collector, layout } = openHeap(options).stats();
  return `${collector}:${layout}`;
};
const withWatch = whyNoWriteWatch() === null ? it : it.skip;

describe("a heap's collector and layout", () => {
  cleanUpAfterEach();

  withWatch('are copy and split by default', () => {
    assert.deepEqual([chosen(), chosen({ layout: 'inline' })], ['copy:split', 'copy:inline']);
    assert.equal(openHeap().stats().collectorNote, null);
  });

  // On Windows the OS cannot refuse the write watch.
  (process.platform === 'win32' ? it.skip : it)('are fork and split without a write watch', () => {
    armFault('writeWatch', constants.errno.EPERM, 9);
    assert.equal(chosen(), 'fork:split');
    assert.match(openHeap().stats().collectorNote, /'fork' stands in for 'copy'.*write watch/);
  });

  it('keep the inline layout where a collector is named', () => {
    assert.match(chosen({ collector: 'snapshot' }), /^(fork|pss|copy):inline$/);
    assert.equal(chosen({ collector: 'copy' }), 'copy:inline');
  });

  it('can be named together', () => {
    assert.equal(chosen({ collector: 'copy:split' }), 'copy:split');
    assert.equal(chosen({ collector: 'STW: Split', layout: 'split' }), 'stw:split');
    for (const [options, message] of [
      [{ collector: 'copy:spilt' }, /Unknown layout 'spilt'. Did you mean 'split'/],
      [{ collector: 'cpy:split' }, /Did you mean 'copy'/],
      [{ collector: 'copy:split', layout: 'inline' }, /names its layout/],
    ])
      assert.throws(() => new Heap(options), { code: 'ERR_INVALID_ARGUMENT', message });
  });

  (onLinux ? it : it.skip)('are modest where the addresses are too few for the default', () => {
    const script = `console.log(JSON.stringify(new (require('forkmark').Heap)().stats()))`;
    const limited = ['-c', 'ulimit -v 16000000; exec "$@"', 'sh', process.execPath, '-e', script];
    const { collector, layout, collectorNote } = JSON.parse(execFileSync('sh', limited));
    assert.deepEqual([collector, layout], ['fork', 'inline']);
    assert.match(collectorNote, /more addresses/);
  });
});

describe('collect() on an idle copy heap', () => {
  cleanUpAfterEach();

  withWatch('copies a large heap ahead of the pause', async () => {
    const heap = openHeap({ collector: 'copy', checked: false });
    heap.root(links(heap).build(2_000_000));
    const counted = countFromNow();
    const pending = heap.collect();
    assert.equal(heap.phase, 'preparing');
    assert.equal((await pending).liveObjects, 2_000_000);
    const inPauseBytes = counted().mirroredInPauseBytes;
    assert.ok(inPauseBytes < 2 ** 20, `the pause copied ${inPauseBytes} bytes`);
  });
});
