// Harness: mostly-asleep
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  describeLibgc,
  fallbacksOf,
  holdClones,
  markedInClone,
  pass,
} from './support/programs.mjs';

const scene = (name, env) => pass('hosts', name, 'fork', { env });
const mayUnshare = () => spawnSync('unshare', ['--pid', 'true']).status === 0;

function assertAllInPlace({ cycles }, why) {
  assert.ok(cycles.length > 0);
  for (const { inPlaceReason, inPlaceMessage } of cycles) {
    assert.equal(inPlaceReason, 'unsafe');
    assert.match(inPlaceMessage, why);
  }
}

describeLibgc("libgc.so.1's host", () => {
  it('may kill for the hints and for userfaultfd, and there are clones all the same', () => {
    const { cycles } = scene('inherit_a_filter_on_hints');
    assert.deepEqual(fallbacksOf(cycles), []);
    assert.ok(cycles.every(markedInClone) && cycles.some(({ watch }) => watch === 'sharing'));
  });

  it('may kill for a call that a clone needs', () => {
    assertAllInPlace(scene('inherit_a_filter_on_signalling'), /filter kills/);
  });

  it("may be the program's own sandbox, with only the calls that Boehm makes", () => {
    scene('sandbox_itself', { ...holdClones(120_000), FORKMARK_LOG: undefined, GC_MARKERS: '4' });
  });

  it('may have no /proc', function () {
    if (process.getuid() !== 0) this.skip();
    const { stderr } = scene('start_without_proc', { GC_PRINT_STATS: '1' });
    assert.match(stderr, /^GC #1 \(pacer\): \d+ KiB live.* marked in place .*Without \/proc/);
  });

  it("may keep a new namespace's process 1 for the program's own child", function () {
    if (!mayUnshare()) this.skip();
    assertAllInPlace(scene('fork_into_a_new_pid_namespace'), /namespace/);
  });

  it('may be Valgrind', function () {
    if (spawnSync('valgrind', ['--version']).status !== 0) {
      assert.ok(!process.env.CI, 'This test needs valgrind.');
      this.skip();
    }
    const launcher = ['valgrind', '--quiet', '--tool=none'];
    assertAllInPlace(pass('hosts', 'work', 'fork', { launcher }), /Valgrind/);
  });

  it('may have lost its main thread', () => {
    const { cycles } = scene('outlive_the_main_thread');
    assert.ok(cycles.every(markedInClone) && cycles.some(({ watch }) => watch));
  });

  it('never shows a second thread to a program that has one', () => {
    assert.ok(scene('stay_alone', { GC_MARKERS: '4' }).cycles.some(markedInClone));
  });

  it('leaves no child to a program that is started by exec during a mark', () => {
    scene('exec_during_a_mark', holdClones(120_000));
  });

  it('leaves none either if a library that was opened later calls exec', () => {
    scene('exec_from_a_plugin_during_a_mark', holdClones(120_000));
    scene('exec_from_a_plugin_in_the_place_of_a_closed_library', holdClones(120_000));
  });

  it('leaves none either if the exec comes through syscall()', () => {
    scene('exec_by_number_during_a_mark', holdClones(120_000));
  });

  it('goes on after an exec that fails', () => {
    const { cycles } = scene('fail_to_exec_during_a_mark', holdClones(30));
    assert.ok(cycles.some(markedInClone));
  });

  it('collects again as soon as a thread that did not answer does', () => {
    scene('wait_for_a_late_thread');
  });

  it("may correct a thread's stack pointer", () => {
    scene('correct_the_stack_top');
  });

  it('may give it a socket for the log', () => {
    assert.match(scene('work', { FORKMARK_LOG: '/dev/stderr' }).stderr, /"event":"cycle"/);
  });
});

describeLibgc("libgc.so.1's marking threads", () => {
  const CASES = [
    ['allocation', 'marks_a_long_list_and_a_wide_array'],
    ['kinds', 'lets_a_mark_procedure_read_memory_from_malloc'],
    ['kinds', 'follows_a_typed_descriptor_through_an_array'],
    ['threads', 'lets_threads_trade_and_free_each_others_objects'],
  ];
  const noStack = { FORKMARK_TEST_FAULTS: `markStack:${constants.errno.ENOMEM}:1000000000` };

  for (const [program, name] of CASES) {
    it(`number 16: ${name.replaceAll('_', ' ')}`, () => {
      for (const FORKMARK_COLLECTOR of ['stw', 'fork']) {
        const env = { GC_MARKERS: '16', FORKMARK_COLLECTOR };
        const { cycles } = pass(program, name, 'fork', { env });
        assert.deepEqual(fallbacksOf(cycles), []);
        assert.deepEqual([...new Set(cycles.map(({ markThreads }) => markThreads))], [16]);
      }
    });
  }

  for (const GC_MARKERS of ['1', '4']) {
    it(`number ${GC_MARKERS}, and count each object once, even with no memory for a stack`, () => {
      const liveBytes = (env) =>
        pass('allocation', 'grow_a_comb', 'stw', { env }).cycles.at(-1).liveBytes;
      const expected = liveBytes({ GC_MARKERS: '1' });
      const found = liveBytes({ GC_MARKERS, FORKMARK_TEST_ALWAYS_CLONE: '1', ...noStack });
      assert.ok(Math.abs(found - expected) < 4096, `${found} bytes against ${expected}`);
    });
  }

  it("are as many as the cores, or as the control group's quota allows", () => {
    const folder = mkdtempSync(join(tmpdir(), 'forkmark-cgroup-'));
    const markers = (quota) => {
      writeFileSync(join(folder, 'cpu.max'), `${quota} 100000\n`);
      const env = { FORKMARK_TEST_CGROUP_ROOT: folder };
      return Number(pass('allocation', 'print_markers', 'stw', { env }).lines[0]);
    };
    try {
      assert.deepEqual(
        [markers('max'), markers(50_000)],
        [Math.min(availableParallelism(), 16), 1],
      );
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
});
